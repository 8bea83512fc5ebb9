// The frame on the canvas: seeking, playback, zoom and pan. The open screen draws on it, and takes drags.

import { act } from "./actions.js";
import { call, fetchFrame } from "./api.js";
import { byId } from "./dom.js";
import { clamp, distance } from "./geometry.js";
import { Pen } from "./pen.js";
import { View } from "./view.js";

const PAGE_STEP_FRAMES = 30;
const FALLBACK_FPS = 25; // for playing input that records no rate
const MS_PER_S = 1000;
const KEY_ZOOM_FACTOR = 1.4;
const MAX_WHEEL_DELTA = 100; // that counts, in one event
const WHEEL_DELTA_PER_LOG_ZOOM = 400;
const MIN_DRAG_PX = 3; // on the screen; a press that moves no further is a click
const MIN_CLEAR_SIZE_PX = 40; // on the screen
const CLOSE_UP_SIZE_PX = 90;
const LEFT_BUTTON = 0;
const MIDDLE_BUTTON = 1;

export class Viewer {
  /** @type {AppScreen | null} */
  screen = null;
  video = "";
  /** @type {VideoInfo} */
  info = { frames: 1, fps: null, picture_names: null };
  frame = 0; // the one that is shown
  /** @type {number | null} Its time, if the video records it. */
  timeS = null;
  wantedFrame = 0;
  /** @type {Place | null} Its place in the frame, or null if it is not over the canvas. */
  pointer = null;
  /** @type {Record<string, () => unknown>} */
  keys = {
    ArrowLeft: () => this.step(-1),
    ArrowRight: () => this.step(1),
    PageUp: () => this.step(-PAGE_STEP_FRAMES),
    PageDown: () => this.step(PAGE_STEP_FRAMES),
    " ": () => this.togglePlaying(),
    "+": () => this.zoom(KEY_ZOOM_FACTOR),
    "=": () => this.zoom(KEY_ZOOM_FACTOR),
    "-": () => this.zoom(1 / KEY_ZOOM_FACTOR),
    0: () => this.fit(),
  };
  #canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
  #view = new View(this.#canvas);
  /** @type {ImageBitmap | null} */
  #image = null;
  /** @type {Promise<void> | null} While frames are being fetched. */
  #loading = null;
  #requestCount = 0;
  #comingPaint = 0;
  /** @type {{ frame: number, timeMs: number } | null} While playing, from where and when. */
  #playingSince = null;

  constructor() {
    const canvas = this.#canvas;
    new ResizeObserver(() => this.#paint()).observe(canvas);
    canvas.onwheel = (event) => {
      event.preventDefault();
      const delta = clamp(event.deltaY, -MAX_WHEEL_DELTA, MAX_WHEEL_DELTA);
      this.zoom(Math.exp(-delta / WHEEL_DELTA_PER_LOG_ZOOM));
    };
    canvas.onpointermove = (event) => {
      this.pointer = this.#view.placeOf(event);
    };
    canvas.onpointerleave = () => {
      this.pointer = null;
    };
    canvas.onpointerdown = (event) => act(() => this.#press(event));
  }

  get isPlaying() {
    return this.#playingSince !== null;
  }

  get lastFrame() {
    return this.info.frames - 1;
  }

  /** Whether the frame that is shown is the one that the user has asked for. */
  get isSettled() {
    return this.#image !== null && this.frame === this.wantedFrame;
  }

  /** The size of a pixel of the screen, in those of the frame. */
  get screenPixel() {
    return 1 / this.#view.scale;
  }

  /** @param {Place} place */
  isInPicture([x, y]) {
    const { width, height } = this.#image ?? { width: 0, height: 0 };
    return x >= 0 && y >= 0 && x <= width - 1 && y <= height - 1;
  }

  /** @param {string} video */
  async open(video) {
    this.pause();
    await this.#loading?.catch(() => {}); // whoever asked for that frame reports its error
    if (video !== this.video) {
      this.#image = null;
      this.frame = 0;
      this.wantedFrame = 0;
      this.#view.isFitted = true;
      delete this.#canvas.dataset.frame;
    }
    this.video = video;
    this.info = await call("video", { video });
  }

  /**
   * Only the frame that was asked for last is fetched, so that dragging the slider builds up no queue.
   * Playing goes on from there.
   * @param {number} frame
   */
  goTo(frame) {
    if (this.#playingSince) this.#playingSince = { frame: Math.round(frame), timeMs: performance.now() };
    return this.#show(frame);
  }

  /** Fetch the frame, and the screen's data for it, again. */
  reload() {
    return this.#show(this.wantedFrame);
  }

  /** @param {number} frames */
  step(frames) {
    this.pause();
    return this.#show(this.wantedFrame + frames);
  }

  /** @param {number} frame */
  #show(frame) {
    this.wantedFrame = clamp(Math.round(frame), 0, this.lastFrame);
    this.#requestCount += 1;
    this.#loading ??= this.#loadUntilCurrent().finally(() => {
      this.#loading = null;
    });
    return this.#loading;
  }

  async #loadUntilCurrent() {
    let request;
    do {
      request = this.#requestCount;
      const { wantedFrame: frame, screen } = this;
      const [picture, showData] = await Promise.all([fetchFrame(this.video, frame), screen?.load?.(frame)]);
      this.#image?.close();
      this.#image = picture.image;
      this.frame = frame;
      this.timeS = picture.timeS;
      await act(() => screen === this.screen && showData?.());
    } while (request !== this.#requestCount);
  }

  togglePlaying() {
    if (!this.isPlaying) return this.#play();
    this.pause();
    return this.reload(); // a screen may show more of a still frame
  }

  pause() {
    this.#playingSince = null;
  }

  /** Play in real time, skipping frames that cannot be fetched fast enough. */
  async #play() {
    const firstFrame = this.frame === this.lastFrame ? 0 : this.frame;
    this.#playingSince = { frame: firstFrame, timeMs: performance.now() };
    try {
      while (this.#playingSince) {
        const elapsedS = (performance.now() - this.#playingSince.timeMs) / MS_PER_S;
        const dueFrame = this.#playingSince.frame + Math.floor(elapsedS * (this.info.fps ?? FALLBACK_FPS));
        if (dueFrame !== this.frame) await this.#show(dueFrame);
        if (this.frame === this.lastFrame) break;
        await new Promise(requestAnimationFrame);
      }
    } finally {
      this.pause();
    }
  }

  fit() {
    this.#view.isFitted = true;
    this.draw();
  }

  /** @param {number} factor */
  zoom(factor) {
    this.#view.zoom(factor, this.pointer ?? this.screen?.focus ?? this.#view.centre);
    this.draw();
  }

  /**
   * While zoomed in, bring a place to the middle.
   * @param {Place} place
   */
  lookAt([x, y]) {
    if (!this.#view.isFitted) this.#view.centre = [x, y];
  }

  /**
   * Zoom in on something, if it is too small to be judged while the whole frame is shown.
   * @param {Place} place
   * @param {number} size in the frame's pixels
   */
  closeUp(place, size) {
    const sizeOnScreen = size / this.screenPixel;
    if (this.#view.isFitted && sizeOnScreen < MIN_CLEAR_SIZE_PX)
      this.#view.zoom(CLOSE_UP_SIZE_PX / sizeOnScreen, place);
    this.lookAt(place);
  }

  /** However often this is called, the canvas is painted once, before the screen is next refreshed. */
  draw() {
    this.#comingPaint ||= requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    this.#comingPaint = 0;
    if (this.#image && this.#view.isFitted) this.#view.fit(this.#image);
    const context = this.#view.clearedContext();
    if (!this.#image) return;
    context.drawImage(this.#image, -0.5, -0.5); // (0, 0) is the centre of the first pixel
    this.screen?.draw?.(new Pen(context, this.#view.scale));
    this.#canvas.dataset.frame = String(this.frame); // tests and benchmarks wait for this
  }

  /** @param {PointerEvent} event */
  #press(event) {
    this.pause();
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur(); // this saves what was typed
    if (!this.isSettled || event.button > MIDDLE_BUTTON) return;
    const isLeftButton = event.button === LEFT_BUTTON;
    const { screen, frame } = this;
    const start = this.#view.placeOf(event);
    const drag = isLeftButton ? screen?.press?.(start) : null;
    const listening = new AbortController();
    let hasMoved = false;

    const onMove = (/** @type {PointerEvent} */ moveEvent) => {
      const place = this.#view.placeOf(moveEvent);
      hasMoved ||= distance(place, start) > MIN_DRAG_PX * this.screenPixel;
      if (!hasMoved) return;
      if (drag) drag.move(place);
      else this.#view.pan(start, place);
      this.draw();
    };
    const onRelease = () => {
      listening.abort();
      const isOnSameFrame = frame === this.frame && screen === this.screen;
      if (drag) return drag.release(hasMoved && isOnSameFrame);
      return isLeftButton && !hasMoved && isOnSameFrame && screen?.click?.(start);
    };
    this.#canvas.setPointerCapture(event.pointerId);
    this.#canvas.addEventListener("pointermove", onMove, { signal: listening.signal });
    this.#canvas.addEventListener("lostpointercapture", () => act(onRelease), { signal: listening.signal });
  }
}

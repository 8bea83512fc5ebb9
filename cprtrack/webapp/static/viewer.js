// The frame, with its controls: seeking, playback, zoom and pan.
//
// The open screen adds what belongs on the frame through these members, all of which are optional:
//   load(frame)      fetches the screen's data for a frame
//   shown(data)      gets that data, at the moment when the frame's picture appears
//   draw(pen)        paints on the frame
//   press(place)     returns true to claim a drag, and then gets drag(place) and release(moved)
//   click(place)     gets a press that was not claimed and did not move
//   focus            the place to zoom in on when the pointer is not over the frame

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
const LEFT_BUTTON = 0;
const MIDDLE_BUTTON = 1;

export class Viewer {
  screen = {};
  video; // its name
  info; // about the video, from frames.describe_video
  frame = 0; // the one that is shown
  pointer = null; // its place in the frame, or null if it is not over the canvas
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
  #canvas = byId("canvas");
  #view = new View(this.#canvas);
  #wantedFrame = 0;
  #image = null;
  #loading = null; // a promise, while frames are being fetched
  #playback = null; // while playing, a token by which the loop sees that it has been stopped or replaced

  constructor() {
    this.#listenToCanvas();
    this.#listenToControls();
  }

  #listenToCanvas() {
    const canvas = this.#canvas;
    const onResize = () => {
      if (this.#view.isFitted) this.fit();
      else this.draw();
    };
    new ResizeObserver(onResize).observe(canvas);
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
    canvas.onpointerdown = (event) => this.#press(event);
  }

  #listenToControls() {
    byId("slider").oninput = (event) => this.goTo(Number(event.target.value));
    byId("frame").onchange = (event) => {
      event.target.blur(); // so that the next keys are shortcuts again
      this.goTo(Number(event.target.value));
    };
    byId("back").onclick = () => this.step(-1);
    byId("forward").onclick = () => this.step(1);
    byId("play").onclick = () => this.togglePlaying();
  }

  get isPlaying() {
    return this.#playback !== null;
  }

  get #lastFrame() {
    return this.info.frames - 1;
  }

  // The distance between two places of the frame, in pixels of the screen.
  distanceOnScreen(first, second) {
    return distance(first, second) * this.#view.scale;
  }

  async open(video) {
    this.pause();
    await this.#loading?.catch(() => {}); // whoever asked for that frame reports its error
    this.info = await call("video", { video });
    this.video = video;
    this.frame = 0;
    this.#wantedFrame = 0;
    byId("slider").max = this.#lastFrame;
    byId("frame").max = this.#lastFrame;
    this.fit();
  }

  // Only the frame that was asked for last is fetched, so that dragging the slider builds up no queue.
  goTo(frame = this.#wantedFrame) {
    this.#wantedFrame = clamp(Math.round(frame), 0, this.#lastFrame);
    this.#loading ??= this.#loadUntilCurrent().finally(() => {
      this.#loading = null;
    });
    return this.#loading;
  }

  // Fetch the frame and the screen's data for it again.
  reload() {
    return this.goTo(this.#wantedFrame);
  }

  step(frames) {
    this.pause();
    return this.goTo(this.#wantedFrame + frames);
  }

  async #loadUntilCurrent() {
    let isCurrent = false;
    while (!isCurrent) {
      const frame = this.#wantedFrame;
      const screen = this.screen;
      const [picture, data] = await Promise.all([fetchFrame(this.video, frame), screen.load?.(frame)]);
      this.#image?.close();
      this.#image = picture.image;
      this.frame = frame;
      if (screen === this.screen) screen.shown?.(data);
      const time = picture.timeS === null ? "" : `, ${picture.timeS.toFixed(2)} s`;
      byId("time").textContent = `of ${this.#lastFrame}${time}`;
      this.#canvas.dataset.frame = frame; // tests and benchmarks wait for this
      this.draw();
      isCurrent = frame === this.#wantedFrame && screen === this.screen;
    }
    byId("slider").value = this.frame;
    byId("frame").value = this.frame;
  }

  togglePlaying() {
    if (this.isPlaying) this.pause();
    else this.play();
  }

  pause() {
    this.#playback = null;
    byId("play").textContent = "Play";
  }

  // Play in real time, skipping frames that cannot be fetched fast enough.
  async play() {
    const playback = Symbol("playback");
    const isActive = () => this.#playback === playback;
    this.#playback = playback;
    byId("play").textContent = "Pause";
    const fps = this.info.fps ?? FALLBACK_FPS;
    const firstFrame = this.frame === this.#lastFrame ? 0 : this.frame;
    const startMs = performance.now();
    try {
      do {
        await new Promise(requestAnimationFrame);
        const elapsedS = (performance.now() - startMs) / MS_PER_S;
        const dueFrame = firstFrame + Math.floor(elapsedS * fps);
        if (dueFrame !== this.frame && isActive()) await this.goTo(dueFrame);
      } while (isActive() && this.frame < this.#lastFrame);
    } finally {
      if (isActive()) this.pause();
    }
  }

  fit() {
    this.#view.fit(this.info ?? { width: 1, height: 1 });
    this.draw();
  }

  zoom(factor) {
    this.#view.zoom(factor, this.pointer ?? this.screen.focus ?? this.#view.centre);
    this.draw();
  }

  // While zoomed in, bring a place to the middle.
  lookAt([x, y]) {
    if (!this.#view.isFitted) this.#view.centre = [x, y];
  }

  draw() {
    const context = this.#view.clearedContext();
    if (!this.#image) return;
    context.drawImage(this.#image, -0.5, -0.5); // (0, 0) is the centre of the first pixel
    this.screen.draw?.(new Pen(context, this.#view.scale));
  }

  #press(event) {
    this.pause();
    document.activeElement.blur();
    if (this.#loading) return; // the press would land on a frame that is about to be replaced
    if (event.button > MIDDLE_BUTTON) return;
    const isLeftButton = event.button === LEFT_BUTTON;
    const start = this.#view.placeOf(event);
    const isClaimed = isLeftButton && this.screen.press?.(start);
    const listening = new AbortController();
    let hasMoved = false;

    const onMove = (moveEvent) => {
      const place = this.#view.placeOf(moveEvent);
      if (this.distanceOnScreen(place, start) > MIN_DRAG_PX) hasMoved = true;
      if (!hasMoved) return;
      if (isClaimed) this.screen.drag(place);
      else this.#view.pan(start, place);
      this.draw();
    };
    const onRelease = () => {
      listening.abort();
      if (isClaimed) this.screen.release(hasMoved);
      else if (isLeftButton && !hasMoved) this.screen.click?.(start);
      this.draw();
    };
    this.#canvas.setPointerCapture(event.pointerId);
    this.#canvas.addEventListener("pointermove", onMove, { signal: listening.signal });
    this.#canvas.addEventListener("lostpointercapture", onRelease, { signal: listening.signal });
    this.draw();
  }
}

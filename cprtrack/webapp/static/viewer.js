// The frame, with zoom, pan and playback. A screen adds what belongs on it through these methods:
//   load(frame) fetches its data, which arrives in shown(data) together with the picture;
//   draw(pen) paints; press(point) may claim a drag, and then gets drag(point) and release(moved);
//   click(point) is a press that neither was claimed nor moved.

import { call, fetchFrame } from "./api.js";
import { $ } from "./dom.js";
import { distance, Pen } from "./pen.js";

export class Viewer {
  screen = {};
  frame = 0;
  wanted = 0;
  pointer = null;
  #image = null;
  #loading = null;
  #playing = null;
  #view = { scale: 1, x: 0, y: 0, fitted: true };

  constructor() {
    const canvas = $("canvas");
    new ResizeObserver(() => (this.#view.fitted ? this.fit() : this.draw())).observe(canvas);
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 100) / 400));
    };
    canvas.onpointermove = (event) => (this.pointer = this.#inFrame(event));
    canvas.onpointerleave = () => (this.pointer = null);
    canvas.onpointerdown = (event) => this.#press(event);
    $("slider").oninput = ({ target }) => this.go(Number(target.value));
    $("frame").onchange = ({ target }) => (target.blur(), this.go(Number(target.value)));
    $("back").onclick = () => this.step(-1);
    $("forward").onclick = () => this.step(1);
    $("play").onclick = () => this.play(!this.#playing);
    this.keys = {
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      PageUp: () => this.step(-30),
      PageDown: () => this.step(30),
      " ": () => this.play(!this.#playing),
      "+": () => this.zoom(1.4),
      "=": () => this.zoom(1.4),
      "-": () => this.zoom(1 / 1.4),
      0: () => this.fit(),
    };
  }

  get playing() {
    return Boolean(this.#playing);
  }

  get scale() {
    return this.#view.scale;
  }

  async open(video) {
    this.play(false);
    await this.#loading?.catch(() => {});
    this.info = await call("video", { video });
    Object.assign(this, { video, frame: 0, wanted: 0 });
    $("slider").max = $("frame").max = this.info.frames - 1;
    this.fit();
  }

  // Only the latest wish is fetched, so that scrubbing never queues.
  go(frame = this.wanted) {
    this.wanted = Math.max(0, Math.min(Math.round(frame), this.info.frames - 1));
    this.#loading ??= this.#load().finally(() => (this.#loading = null));
    return this.#loading;
  }

  step(frames) {
    this.play(false);
    return this.go(this.wanted + frames);
  }

  async play(on) {
    const run = (this.#playing = on ? {} : null);
    $("play").textContent = on ? "Pause" : "Play";
    if (!on) return;
    const [last, began, fps] = [this.info.frames - 1, performance.now(), this.info.fps ?? 25];
    const first = this.frame === last ? 0 : this.frame;
    try {
      do {
        await new Promise(requestAnimationFrame);
        const due = first + Math.floor(((performance.now() - began) / 1000) * fps);
        if (due !== this.frame && this.#playing === run) await this.go(due);
      } while (this.#playing === run && this.frame < last);
    } finally {
      if (this.#playing === run) this.play(false);
    }
  }

  async #load() {
    let frame, screen;
    do {
      [frame, screen] = [this.wanted, this.screen];
      const [{ image, time }, data] = await Promise.all([fetchFrame(this.video, frame), screen.load?.(frame)]);
      this.#image?.close();
      [this.#image, this.frame] = [image, frame];
      if (screen === this.screen) screen.shown?.(data);
      $("time").textContent = `of ${this.info.frames - 1}${time === null ? "" : `, ${Number(time).toFixed(2)} s`}`;
      $("canvas").dataset.frame = frame;
      this.draw();
    } while (frame !== this.wanted || screen !== this.screen);
    $("slider").value = $("frame").value = frame;
  }

  fit() {
    const { clientWidth, clientHeight } = $("canvas");
    const { width, height } = this.info ?? { width: 1, height: 1 };
    const scale = 0.98 * Math.min(clientWidth / width, clientHeight / height);
    this.#view = { scale, x: (width - 1) / 2, y: (height - 1) / 2, fitted: true };
    this.draw();
  }

  zoom(factor, [x, y] = this.pointer ?? this.screen.focus ?? [this.#view.x, this.#view.y]) {
    const view = this.#view;
    const scale = Math.min(Math.max(view.scale * factor, 0.02), 60);
    const kept = view.scale / scale;
    this.#view = { scale, x: x + (view.x - x) * kept, y: y + (view.y - y) * kept };
    this.draw();
  }

  // While zoomed in, bring a place to the middle.
  lookAt([x, y]) {
    if (!this.#view.fitted) Object.assign(this.#view, { x, y });
  }

  draw() {
    const [canvas, { scale, x, y }] = [$("canvas"), this.#view];
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const [context, size] = [canvas.getContext("2d"), scale * devicePixelRatio];
    context.setTransform(size, 0, 0, size, canvas.width / 2 - size * x, canvas.height / 2 - size * y);
    if (!this.#image) return;
    context.drawImage(this.#image, -0.5, -0.5); // (0, 0) is the centre of the first pixel
    this.screen.draw?.(new Pen(context, scale));
  }

  #inFrame({ clientX, clientY }) {
    const [{ left, top, width, height }, { scale, x, y }] = [$("canvas").getBoundingClientRect(), this.#view];
    return [x + (clientX - left - width / 2) / scale, y + (clientY - top - height / 2) / scale];
  }

  #press(event) {
    this.play(false);
    document.activeElement.blur();
    if (this.#loading || event.button > 1) return; // or the press would land on a frame that is about to go
    const [canvas, start, ended] = [$("canvas"), this.#inFrame(event), new AbortController()];
    const claimed = event.button === 0 && this.screen.press?.(start);
    let moved = false;
    canvas.setPointerCapture(event.pointerId);
    const move = (next) => {
      const point = this.#inFrame(next);
      moved ||= distance(point, start) * this.scale > 3;
      if (!moved) return;
      if (claimed) this.screen.drag(point);
      else this.#view = { scale: this.scale, x: this.#view.x + start[0] - point[0], y: this.#view.y + start[1] - point[1] };
      this.draw();
    };
    const release = () => {
      ended.abort();
      if (claimed) this.screen.release(moved);
      else if (!moved && event.button === 0) this.screen.click?.(start);
      this.draw();
    };
    canvas.addEventListener("pointermove", move, { signal: ended.signal });
    canvas.addEventListener("lostpointercapture", release, { signal: ended.signal });
    this.draw();
  }
}

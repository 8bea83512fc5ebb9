// Correct the model's guesses on chosen frames, and train again.

import { call, follow } from "./api.js";
import { button, h, hint, key, row, tell } from "./dom.js";
import { colourOf, distance } from "./pen.js";
import { planForm } from "./plan.js";
import { Sheet } from "./sheet.js";

const REACH_PX = 10; // on the screen
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const queues = new Map(); // per video, the suggested frames

export class LabelScreen {
  animals = []; // of this frame: each a list of [x, y], or null where a point is hidden
  animal = 0;
  point = 0;
  keys = {
    Enter: () => this.accept(),
    n: () => this.next(1),
    b: () => this.next(-1),
    ArrowDown: () => this.select(this.animal, this.point + 1),
    ArrowUp: () => this.select(this.animal, this.point - 1),
    p: () => this.click(this.viewer.pointer ?? [this.viewer.info.width / 2, this.viewer.info.height / 2]),
    h: () => this.hide(),
    a: () => this.select(this.animals.length, 0),
    Delete: () => this.removeAnimal(),
    Backspace: () => this.removeAnimal(),
    "Control+z": () => this.revisit(this.sheet.undo()),
    "Control+y": () => this.revisit(this.sheet.redo()),
    t: () => this.train(),
  };

  constructor(viewer, show) {
    Object.assign(this, { viewer, show, sheet: new Sheet(viewer.video) });
    for (const [name, step] of Object.entries(NUDGES)) this.keys[`Shift+${name}`] = () => this.nudge(step);
    onbeforeunload = (event) => this.sheet.pending && event.preventDefault();
  }

  async enter() {
    this.state = await call("labels", { video: this.viewer.video });
    this.planning = !this.state.plan;
  }

  leave() {
    return this.sheet.settled();
  }

  get posed() {
    return this.state.plan.kind !== "keypoints";
  }

  get focus() {
    return this.animals[this.animal]?.[this.point];
  }

  load(frame) {
    return this.planning ? [] : this.sheet.read(frame, !this.viewer.playing);
  }

  shown(animals) {
    [this.animals, this.animal, this.point] = [animals, 0, 0];
    if (this.focus) this.viewer.lookAt(this.focus);
    if (!this.planning) this.render();
  }

  select(animal, point) {
    const count = this.state.names.length;
    const place = Math.max(0, Math.min(animal * count + point, (this.animals.length + 1) * count - 1));
    [this.animal, this.point] = [Math.floor(place / count), place % count];
    this.render();
    this.viewer.draw();
  }

  async save(touched = [[this.animal, this.point]]) {
    const frame = this.viewer.frame;
    const saving = this.sheet.write(frame, this.animals, touched);
    this.render();
    this.viewer.draw();
    const saved = await saving.catch(async (error) => {
      await this.viewer.go().catch(() => {});
      throw error;
    });
    this.state.frames = [...this.state.frames.filter((own) => own !== frame), ...(saved.length ? [frame] : [])];
    if (frame === this.viewer.frame && !this.sheet.pending && !this.dragging) this.animals = saved;
    this.render();
    this.viewer.draw();
  }

  press(place) {
    if (this.planning) return false;
    const all = this.animals.flatMap((points, a) => points.map((own, p) => [own ? distance(own, place) : 1e9, a, p]));
    const [gap, animal, point] = all.sort((a, b) => a[0] - b[0])[0] ?? [1e9];
    const placing = !this.posed && !this.focus && gap * this.viewer.scale > REACH_PX / 2;
    if (gap * this.viewer.scale < REACH_PX && !placing) this.select(animal, point);
    else if (this.posed && !this.animals[this.animal]) this.tail = place;
    else return false;
    return (this.dragging = true);
  }

  drag(place) {
    if (!this.tail) return void (this.animals[this.animal][this.point] = place);
    const [tail, joints] = [this.tail, this.state.names.length - 1];
    const at = (forward, aside) => {
      const [x, y] = [place[0] - tail[0], place[1] - tail[1]];
      return [tail[0] + forward * x - aside * y, tail[1] + forward * y + aside * x];
    };
    const line = Array.from({ length: joints }, (_, joint) => at(1 - joint / (joints - 1), 0));
    this.animals[this.animal] = [...line, at(0.5, joints === 2 ? 0.2 : 0.08)];
  }

  release(moved) {
    this.tail = this.dragging = null;
    if (moved) this.save();
  }

  // Put the chosen point here, and go on to the next.
  click(place) {
    if (this.planning || (this.posed && !this.focus)) return;
    this.animal = Math.min(this.animal, this.animals.length);
    (this.animals[this.animal] ??= this.state.names.map(() => null))[this.point] = place;
    this.save();
    this.advance();
  }

  advance() {
    if (this.point + 1 < this.state.names.length) this.select(this.animal, this.point + 1);
  }

  nudge([x, y]) {
    if (!this.focus) return;
    this.animals[this.animal][this.point] = [this.focus[0] + x / 2, this.focus[1] + y / 2];
    this.save();
  }

  hide() {
    if (this.planning || this.posed) return;
    if (this.focus) {
      this.animals[this.animal][this.point] = null;
      this.save();
    }
    this.advance();
  }

  removeAnimal() {
    if (!this.animals[this.animal]) return;
    this.animals.splice(this.animal, 1);
    this.save([]);
    this.select(0, 0);
  }

  async accept() {
    if (this.animals.length && !this.sheet.isSaved(this.viewer.frame)) await this.save([]);
    await this.next(1);
  }

  async revisit(change) {
    const frame = await change;
    await this.enter();
    await this.viewer.go(frame);
  }

  get queue() {
    return [...new Set([...(queues.get(this.viewer.video) ?? []), ...this.state.frames.toSorted((a, b) => a - b)])];
  }

  async next(step) {
    const suggested = queues.get(this.viewer.video) ?? [];
    const frames = suggested.includes(this.viewer.frame) ? suggested : this.queue;
    const frame = frames[frames.indexOf(this.viewer.frame) + step];
    if (frame === undefined) tell("No more frames in the list. Train, or ask for more.");
    else await this.viewer.go(frame);
  }

  async suggest(kind) {
    tell("Choosing frames…");
    const frames = await call("labels/suggest", { video: this.viewer.video, kind });
    tell("");
    queues.set(this.viewer.video, frames);
    await this.viewer.go(frames[0]);
  }

  async train() {
    await this.sheet.settled();
    await follow(await call("task/train"));
    tell("Trained. Frames without labels now show its guess.");
    await this.revisit();
  }

  draw(pen) {
    const hollow = !this.sheet.isSaved(this.viewer.frame);
    this.animals.forEach((points, animal) => {
      if (this.posed) {
        const [line, side] = [points.slice(0, -1), points.at(-1)];
        const middle = [0, 1].map((i) => (line[0][i] + line.at(-1)[i]) / 2);
        pen.body(line, 2 * distance(side, middle), colourOf(animal), { dashed: hollow });
      } else if (this.animals.length > 1) {
        pen.line(points.filter(Boolean), "#ffffff99", { dashed: true });
      }
      points.forEach((point, index) => point && pen.dot(point, colourOf(index), { hollow }));
    });
    if (!this.focus) return;
    pen.dot(this.focus, "#fff", { radius: 9, hollow: true });
    pen.text(this.state.names[this.point], this.focus, "#fff");
  }

  render() {
    const plan = (planning) => ((this.planning = planning), this.render());
    const save = async (wanted) => (await call("labels/plan", wanted), this.revisit());
    if (this.planning) return this.show(planForm(this.state.plan, save, () => plan(false)));
    const { frames, model } = this.state;
    const chip = (frame) =>
      button(`${frames.includes(frame) ? "✓ " : ""}${frame}`, () => this.viewer.go(frame), {
        ariaPressed: frame === this.viewer.frame,
      });
    this.show(
      h("h2", {}, "Frames to label"),
      row(button("10 varied", () => this.suggest("varied")), button("10 doubtful", () => this.suggest("doubtful"), { disabled: !model })),
      h("div", { className: "row list", id: "queue" }, this.queue.map(chip)),
      this.frameControls(),
      h("h2", {}, "Model"),
      row(
        button("Train", () => this.train(), { className: "main", title: "T" }),
        button("Change the points", () => plan(true)),
      ),
      modelSummary(model),
      h("h2", {}, "Keys"),
      hint(key("↑"), key("↓"), " choose a point, ", key("P"), " puts it at the pointer, ", key("Shift"), " and arrows nudge it. "),
      hint(key("N"), " and ", key("B"), " go through the list, ", key("A"), " adds an animal, ", key("Del"), " removes one."),
    );
  }

  frameControls() {
    const [own, saved] = [this.animals[this.animal], this.sheet.isSaved(this.viewer.frame)];
    const place = this.posed ? "Drag from the tail to the head." : `Click on ${this.state.names[this.point]}.`;
    const guess = "The model's guess, not saved. Drag what is wrong, or accept it.";
    const state = this.sheet.pending ? "Saving…" : !own ? place : saved ? `Saved. ${this.focus ? "" : place}` : guess;
    const listed = (name, index) =>
      h(
        "li",
        { className: `choice ${index === this.point ? "chosen" : ""}`, onclick: () => this.select(this.animal, index) },
        h("span", { className: "dot", colour: colourOf(index) }),
        name,
        h("span", { className: "hint" }, own && !own[index] ? "hidden or not placed" : ""),
      );
    return [
      h("h2", {}, `Frame ${this.viewer.frame}`, (this.animals.length > 1 || this.animal > 0) && `, animal ${this.animal}`),
      h("p", { className: `state ${saved && own ? "saved" : ""}`, id: "label-state" }, state),
      h("ul", { className: "list", id: "points" }, this.state.names.map(listed)),
      row(
        button("Accept and next", this.keys.Enter, { title: "Enter" }),
        !this.posed && button("Hidden", this.keys.h, { title: "H" }),
        button("Undo", this.keys["Control+z"], { title: "Ctrl+Z", disabled: !this.sheet.canUndo }),
        button("Add animal", this.keys.a, { title: "A" }),
        button("Remove animal", this.keys.Delete, { title: "Delete", disabled: !own }),
      ),
    ];
  }
}

function modelSummary(model) {
  if (!model) return hint("Label about 10 frames, train, and then correct the doubtful ones.");
  const held = model.held_out;
  if (!held) return hint(`Trained on ${model.animals} animals. With 5 frames or more, its error is measured.`);
  const cells = (tag, ...texts) => h("tr", {}, texts.map((text) => h(tag, {}, text)));
  const errors = Object.entries(held.points).map(([name, e]) => cells("td", name, e.mean_px.toFixed(1), e.median_px.toFixed(1)));
  const failed = Math.round(held.failure_rate * held.animals);
  return h(
    "div",
    { id: "held-out" },
    hint(`Trained on ${model.animals} animals. Of ${held.animals} that a second model did not see, it got ${failed} wrong.`),
    errors.length > 0 && h("table", {}, cells("th", "held-out error", "mean px", "median px"), errors),
  );
}

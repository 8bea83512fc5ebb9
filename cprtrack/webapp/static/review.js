// Track a video, look at its doubtful episodes, and correct them.

import { call, follow } from "./api.js";
import { $, button, choice, field, h, hint, key, number, row, tell } from "./dom.js";
import { colourOf } from "./pen.js";

export class ReviewScreen {
  poses = [];
  episode = -1;
  useModel = true;
  keys = {
    n: () => this.visit(this.episode + 1),
    b: () => this.visit(this.episode - 1),
    "[": () => this.choose({ first: this.viewer.frame }),
    "]": () => this.choose({ last: this.viewer.frame }),
    f: () => this.edit("flip"),
    s: () => this.edit("swap"),
    "Control+z": () => this.undo(),
  };

  constructor(viewer, show) {
    Object.assign(this, { viewer, show });
  }

  async enter(result = sessionStorage.result) {
    const video = this.viewer.video;
    [this.results, { model: this.model }] = await Promise.all([call("results", { video }), call("labels", { video })]);
    this.result = this.results.includes(result) ? result : this.results[0];
    this.state = this.result && (await call("review", { result: this.result }));
    if (!this.state) return;
    sessionStorage.result = this.result;
    this.range = { first: this.state.first, last: this.state.last, animal: 0, other: 1 };
    $("timeline").onpointerdown = $("timeline").onpointermove = ({ buttons, offsetX, target }) => {
      if (buttons) this.viewer.go((offsetX / target.clientWidth) * this.viewer.info.frames - 0.5);
    };
  }

  async reopen(result) {
    await this.enter(result);
    this.render();
    await this.viewer.go();
  }

  load(frame) {
    return this.state ? call("review/frame", { result: this.result, frame }) : [];
  }

  shown(poses) {
    this.poses = poses;
    const own = poses[this.range?.animal];
    if (own && own.status !== "absent") this.viewer.lookAt(own.line[0]);
    this.now?.replaceChildren(own ? `Animal ${own.animal}: ${own.status}, confidence ${own.confidence.toFixed(2)}` : "");
    this.drawTimeline();
  }

  async track(confirmed = false) {
    const task = await call("task/track", { video: this.viewer.video, use_model: this.useModel, confirmed });
    if (task.confirm) return confirm(task.confirm) && this.track(true);
    const result = await follow(task);
    tell(`Wrote ${result}`);
    if (this.viewer.screen === this) await this.reopen(result);
  }

  choose(changes) {
    Object.assign(this.range, changes);
    this.render();
  }

  // An exchange of identities lasts until the end, unless the user says otherwise.
  visit(episode) {
    const doubt = this.state?.doubts[episode];
    if (!doubt) return undefined;
    const [animal = 0, other = animal ? 0 : 1] = doubt.animals;
    const [first, last] = doubt.kind === "identity" ? [doubt.worst, this.state.last] : [doubt.first, doubt.last];
    this.episode = episode;
    this.choose({ first, last, animal, other });
    return this.viewer.go(doubt.kind === "identity" ? doubt.first : doubt.worst);
  }

  edit(kind) {
    const { first, last, animal, other } = this.range;
    return this.correct({ add: { kind, first, last, animals: kind === "flip" ? [animal] : [animal, other] } });
  }

  undo() {
    return this.state.edits.length && this.correct({ undo: this.state.edits.at(-1) });
  }

  async correct(change) {
    this.state = await call("review/correct", { result: this.result, ...change });
    this.render();
    await this.viewer.go();
  }

  draw(pen) {
    for (const { animal, status, line, width, points } of this.poses) {
      if (status === "absent") continue;
      pen.body(line, width, colourOf(animal), { dashed: status === "predicted" });
      points.forEach(([x, y, chance], index) => x !== null && pen.dot([x, y], colourOf(index), { radius: 2.5, hollow: chance < 0.5 }));
      if (this.poses.length > 1) pen.text(String(animal), line.at(-1), colourOf(animal));
    }
  }

  drawTimeline() {
    const canvas = $("timeline");
    if ((canvas.hidden = !this.state)) return;
    const [context, { first, last, timeline, doubts }] = [canvas.getContext("2d"), this.state];
    const band = (from, to, top, height, colour) => {
      const perFrame = canvas.width / this.viewer.info.frames;
      context.fillStyle = colour;
      context.fillRect(from * perFrame, top, Math.max((to - from) * perFrame, 2), height);
    };
    band(0, this.viewer.info.frames, 0, 44, "#fff");
    const each = (last + 1 - first) / timeline.length;
    timeline.forEach((chance, column) => {
      const [from, to] = [first + column * each, first + (column + 1.05) * each];
      band(from, to, 7, 32, chance < 0.5 ? "#f6cdc9" : "#eef1f5");
      band(from, to, 39 - 32 * chance, 32 * chance, chance < 0.5 ? "#d1453b" : chance < 0.9 ? "#e8b33c" : "#8fcf9f");
    });
    for (const doubt of doubts) band(doubt.first, doubt.last + 1, 0, 5, "#8a4fd3");
    band(this.range.first, this.range.last + 1, 41, 3, "#1761c7");
    band(this.viewer.frame + 0.5, this.viewer.frame + 0.5, 0, 44, "#1c2430");
  }

  render() {
    const models = [["labels", "From my labels"], ["video", "Learn from the video"]];
    this.drawTimeline();
    this.show(
      h("h2", {}, "Track"),
      this.model
        ? field("Model", choice(models, this.useModel ? "labels" : "video", (name) => (this.useModel = name === "labels")))
        : hint("With no trained model, one is learned from the video."),
      row(button(this.state ? "Track again" : "Track this video", () => this.track(), { className: this.state ? "" : "main" })),
      this.results.length > 1 && field("Result", choice(this.results, this.result, (name) => this.reopen(name))),
      this.state && [...this.episodes(), ...this.corrections()],
    );
    document.querySelector("#doubts .chosen")?.scrollIntoView({ block: "nearest" });
  }

  episodes() {
    const listed = ({ kind, first, last, animals }, index) =>
      h(
        "li",
        { className: `choice ${index === this.episode ? "chosen" : ""}`, onclick: () => this.visit(index) },
        h("span", {}, kind, this.state.animals > 1 && `: ${animals.join(", ")}`),
        h("span", { className: "hint" }, `frames ${first} to ${last}`),
      );
    return [
      (this.now ??= h("p", { id: "now" })),
      h("h2", {}, "Doubtful episodes, worst first"),
      this.state.doubts.length ? h("ul", { className: "list", id: "doubts" }, this.state.doubts.map(listed)) : hint("None."),
      hint(key("N"), " and ", key("B"), " go through them. The timeline shows confidence, with episodes in purple."),
    ];
  }

  corrections() {
    const { animals, edits } = this.state;
    const all = Array.from({ length: animals }, (_, animal) => String(animal));
    const pick = (name) => choice(all, String(this.range[name]), (value) => this.choose({ [name]: Number(value) }));
    const bound = (text, name, shortcut) => {
      const input = number(this.range[name], (frame) => ((this.range[name] = frame), this.drawTimeline()), { ariaLabel: text });
      return h("div", { className: "pair" }, text, row(input, button("Here", this.keys[shortcut], { title: shortcut })));
    };
    const listed = ({ kind, first, last, animals: own }) => h("li", {}, `${kind} ${own.join(" and ")}, frames ${first} to ${last}`);
    return [
      h("h2", {}, "Correct a range"),
      bound("From frame", "first", "["),
      bound("To frame", "last", "]"),
      animals > 1 && field("Animal", pick("animal")),
      animals > 1 && field("Swap with", pick("other")),
      row(
        button("Flip heading", this.keys.f, { title: "F" }),
        animals > 1 && button("Swap identities", this.keys.s, { title: "S" }),
        button("Undo", () => this.undo(), { title: "Ctrl+Z", disabled: !edits.length }),
      ),
      h("ul", { className: "list", id: "edits" }, edits.map(listed)),
      hint("Edits are kept beside the result, which never changes. The report and exports apply them."),
    ];
  }
}

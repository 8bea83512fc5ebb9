// Draw arenas, wells, zones and a scale bar, and see what the detector finds.

import { call } from "./api.js";
import { button, choice, field, h, hint, number, row, tell } from "./dom.js";
import { distance } from "./pen.js";

const KINDS = {
  arena: ["Arena", "#4fd66e", "Animals are looked for only inside."],
  holes: ["Hole", "#ff6b5e", "A part to leave out, such as a feeder."],
  regions: ["Region", "#4fd66e", "One of several arenas, each with its own animals."],
  zones: ["Zone", "#ffcf40", "The report gives the time in it, and the entries."],
  wells: ["Wells", "#4fd66e", "Drag from the centre of well A1 to the centre of the last well."],
  scale: ["Scale bar", "#ffffff", "Drag along something of this length."],
};
const HOW = {
  rectangle: "Drag from corner to corner.",
  circle: "Drag from the centre outwards.",
  polygon: "Click each corner, and then the first again.",
};
const written = (numbers) => numbers.map((value) => Number(value.toFixed(1))).join(",");

export class SetupScreen {
  form = { kind: null, shape: "rectangle", name: "", rows: 2, columns: 3, cm: 10, detect: true };
  corners = [];
  keys = { Escape: () => this.choose(null), Enter: () => this.corners.length > 2 && this.finish() };

  constructor(viewer, show) {
    Object.assign(this, { viewer, show });
  }

  async enter() {
    this.state = await call("setup");
  }

  // The first look at a video takes a while, so the picture does not wait for it.
  async shown() {
    const { video, frame } = this.viewer;
    this.blobs = null;
    if (!this.form.detect || this.detecting) return;
    this.detecting = true;
    const state = this.state;
    const { outlines } = await call("setup/detections", { video, frame }).finally(() => (this.detecting = false));
    if (this.viewer.screen !== this) return;
    if (frame !== this.viewer.frame || state !== this.state) return this.shown();
    this.blobs = outlines;
    this.count.textContent = outlines ? `${outlines.length} in this frame` : "nothing moves in this video";
    this.viewer.draw();
  }

  async change(what) {
    try {
      this.state = await call("setup/change", what);
      tell("Saved to cprtrack-project/recipe.toml");
    } finally {
      this.render();
      this.viewer.draw();
    }
    await this.shown();
  }

  choose(kind) {
    this.form.kind = kind === this.form.kind ? null : kind;
    this.corners = [];
    this.render();
    this.viewer.draw();
  }

  get shape() {
    return ["wells", "scale"].includes(this.form.kind) ? "line" : this.form.shape;
  }

  press(point) {
    if (!this.form.kind || this.shape === "polygon") return false;
    this.corners = [point, point];
    return true;
  }

  drag(point) {
    this.corners[1] = point;
  }

  release(moved) {
    if (moved) this.finish();
    this.corners = [];
  }

  click(point) {
    if (!this.form.kind) return;
    if (this.corners.length > 2 && distance(point, this.corners[0]) * this.viewer.scale < 10) this.finish();
    else this.corners.push(point);
  }

  finish() {
    const [{ kind, name, rows, columns, cm }, shape, corners] = [this.form, this.shape, this.corners];
    const [a, b] = corners;
    Object.assign(this.form, { kind: null, name: "" });
    this.corners = [];
    if (kind === "scale") {
      // Where pixels are not square, the scale counts their height.
      const length = Math.hypot((a[0] - b[0]) * this.viewer.info.pixel_aspect, a[1] - b[1]);
      return this.change({ set: { px_per_cm: Number((length / cm).toPrecision(5)) } });
    }
    if (kind === "wells") return this.change({ set: { wells: `${rows}x${columns}:${written([...a, ...b])}` } });
    const numbers = {
      rectangle: [Math.min, Math.max].flatMap((pick) => [pick(a[0], b[0]), pick(a[1], b[1])]),
      circle: [...a, distance(a, b)],
      polygon: corners.flat(),
    }[shape];
    const label = name.trim() || `${KINDS[kind][0].toLowerCase()} ${this.state.recipe[kind].length + 1}`;
    const named = kind === "regions" || kind === "zones" ? `${label}=` : "";
    return this.change({ add: [kind, `${named}${shape}:${written(numbers)}`] });
  }

  draw(pen) {
    for (const outline of this.blobs ?? []) pen.line(outline, "#38b6ff", { closed: true, filled: true });
    for (const { key, outlines } of this.state.shapes) {
      for (const [name, outline] of Object.entries(outlines)) {
        pen.line(outline, KINDS[key][1], { closed: true, dashed: key === "zones", filled: key === "holes" });
        pen.text(name, outline.reduce((a, b) => (b[1] - b[0] > a[1] - a[0] ? b : a)), KINDS[key][1]);
      }
    }
    if (!this.corners.length) return;
    const [[a, b], colour] = [this.corners, KINDS[this.form.kind][1]];
    if (this.shape === "rectangle") pen.line([a, [b[0], a[1]], b, [a[0], b[1]]], colour, { closed: true });
    else if (this.shape === "circle") pen.dot(a, colour, { radius: distance(a, b) / pen.unit, hollow: true });
    else pen.line(this.corners, colour);
    for (const corner of this.corners) pen.dot(corner, colour, { radius: 3 });
  }

  render() {
    const [{ recipe, shapes }, form] = [this.state, this.form];
    const set = (name) => (value) => this.change({ set: { [name]: value } });
    const detect = ({ target }) => ((form.detect = target.checked), this.viewer.go());
    this.count ??= h("span", { className: "hint", id: "detections" }, "looking…");
    const listed = ({ key, text, outlines }) => {
      const names = Object.keys(outlines);
      const remove = () => this.change(key === "wells" ? { set: { wells: null } } : { remove: [key, text] });
      const detail = key === "wells" ? `${names[0]} to ${names.at(-1)}` : names[0] || text.split(":")[0];
      const dot = h("span", { className: "dot", colour: KINDS[key][1] });
      return h("li", {}, dot, `${KINDS[key][0]}: ${detail}`, button("Remove", remove));
    };
    this.show(
      h("h2", {}, "Animals"),
      field("Species", choice(["mouse", "fish"], recipe.species, set("species"))),
      field("Animals in each arena", number(recipe.animals, set("animals"), { min: 1 })),
      (this.viewer.info.fps === null || recipe.fps !== null) &&
        field("Frames per second", number(recipe.fps, set("fps"), { step: "any" })),
      field(["Show detections: ", this.count], h("input", { type: "checkbox", checked: form.detect, onchange: detect })),
      h("h2", {}, "Draw on the frame"),
      row(Object.entries(KINDS).map(([kind, [text]]) => button(text, () => this.choose(kind), { ariaPressed: kind === form.kind }))),
      form.kind ? this.toolOptions() : hint("All of these are optional. Choose one, and then draw it."),
      h("ul", { className: "list", id: "shapes" }, shapes.map(listed)),
      field("Pixels per cm", number(recipe.px_per_cm, set("px_per_cm"), { step: "any", placeholder: "none" })),
      h("h2", {}, "Next"),
      hint("Label frames to get your own keypoints, or go straight to tracking, which needs no labels."),
      hint("These settings hold for every video here. The command line takes them as --pipeline cprtrack-project/recipe.toml."),
    );
  }

  toolOptions() {
    const form = this.form;
    const keep = (name) => (value) => (form[name] = value);
    const reshape = (shape) => ((form.shape = shape), (this.corners = []), this.render());
    const name = h("input", { type: "text", value: form.name, oninput: () => (form.name = name.value) });
    return [
      form.kind === "scale" && field("Length in cm", number(form.cm, keep("cm"), { step: "any" })),
      form.kind === "wells" && field("Rows", number(form.rows, keep("rows"))),
      form.kind === "wells" && field("Columns", number(form.columns, keep("columns"))),
      ["regions", "zones"].includes(form.kind) && field("Name", name),
      this.shape !== "line" && field("Shape", choice(Object.keys(HOW), form.shape, reshape)),
      h("p", { className: "state" }, KINDS[form.kind][2], " ", HOW[this.shape]),
    ];
  }
}

// The screen "Set up": draw arenas, wells, zones and a scale bar, and see what the detector finds.

import { call } from "./api.js";
import { element, showMessage } from "./dom.js";
import { distance } from "./geometry.js";
import { setupPanel } from "./setup_panel.js";
import { changeFor, TOOLS } from "./setup_tools.js";

const MIN_POLYGON_CORNERS = 3;
const CLOSING_REACH_PX = 10; // on the screen; a click this near a polygon's first corner closes it
const CORNER_RADIUS_PX = 3; // on the screen
const DETECTION_COLOUR = "#38b6ff";

export class SetupScreen {
  overview; // from setup.overview
  // The panel's values that are not part of the recipe. `tool` is a key of TOOLS, or null.
  form = {
    tool: null,
    shape: "rectangle",
    name: "",
    rows: 2,
    columns: 3,
    lengthCm: 10,
    showDetections: true,
  };
  // This changes with each frame, without the rest of the panel.
  detectionCount = element("span", { className: "hint", id: "detections" }, "looking…");
  keys = {
    Escape: () => this.toggleTool(null),
    Enter: () => {
      if (this.#canClosePolygon) this.#finishDrawing();
    },
  };
  #corners = []; // of the drawing in progress
  #detectionOutlines = null;
  #foundWells = {}; // their outlines by name; they come with the detections
  #isDetecting = false;

  constructor(viewer, showPanel) {
    this.viewer = viewer;
    this.showPanel = showPanel;
  }

  // What the chosen tool draws.
  get shape() {
    return TOOLS[this.form.tool]?.isLine ? "line" : this.form.shape;
  }

  get #canClosePolygon() {
    return this.#corners.length >= MIN_POLYGON_CORNERS;
  }

  // What main.js and the viewer call

  async enter() {
    this.overview = await call("setup");
  }

  render() {
    this.showPanel(...setupPanel(this));
  }

  // A video's first detections take a while. They are not fetched in `load`, or the picture would wait.
  shown() {
    return this.#updateDetections();
  }

  draw(pen) {
    for (const outline of this.#detectionOutlines ?? []) {
      pen.line(outline, DETECTION_COLOUR, { closed: true, filled: true });
    }
    const foundWells = { key: "wells", outlines: this.#foundWells };
    for (const { key, outlines } of [...this.overview.shapes, foundWells]) {
      const { colour } = TOOLS[key];
      for (const [name, outline] of Object.entries(outlines)) {
        pen.line(outline, colour, { closed: true, dashed: key === "zones", filled: key === "holes" });
        pen.text(name, bottomLeftOf(outline), colour);
      }
    }
    if (this.#corners.length > 0) this.#drawUnfinished(pen);
  }

  // A polygon is made by clicks, and everything else by one drag.
  press(place) {
    if (!this.form.tool || this.shape === "polygon") return false;
    this.#corners = [place, place];
    return true;
  }

  drag(place) {
    this.#corners[1] = place;
  }

  release(hasMoved) {
    if (hasMoved) this.#finishDrawing();
    this.#corners = [];
  }

  click(place) {
    if (!this.form.tool) return;
    const [firstCorner] = this.#corners;
    if (this.#canClosePolygon && this.viewer.distanceOnScreen(place, firstCorner) < CLOSING_REACH_PX) {
      this.#finishDrawing();
    } else {
      this.#corners.push(place);
    }
  }

  // What the user does

  // Choosing the tool that is already chosen puts it away.
  toggleTool(tool) {
    this.form.tool = tool === this.form.tool ? null : tool;
    this.#corners = [];
    this.render();
    this.viewer.draw();
  }

  chooseShape(shape) {
    this.form.shape = shape;
    this.#corners = [];
    this.render();
  }

  // `change` is a request for setup.change.
  async changeRecipe(change) {
    try {
      this.overview = await call("setup/change", change);
      showMessage("Saved to cprtrack-project/recipe.toml");
    } finally {
      // If the change was refused, this puts the saved values back into the fields.
      this.render();
      this.viewer.draw();
    }
    await this.#updateDetections();
  }

  #finishDrawing() {
    const change = changeFor(this.form, this.#corners, this.overview.recipe, this.viewer.info.pixel_aspect);
    this.form.tool = null;
    this.form.name = "";
    this.#corners = [];
    this.changeRecipe(change);
  }

  #drawUnfinished(pen) {
    const { colour } = TOOLS[this.form.tool];
    const [start, end] = this.#corners;
    if (this.shape === "rectangle") pen.line(rectangleBetween(start, end), colour, { closed: true });
    else if (this.shape === "circle") pen.circle(start, distance(start, end), colour);
    else pen.line(this.#corners, colour);
    for (const corner of this.#corners) pen.dot(corner, colour, { radius: CORNER_RADIUS_PX });
  }

  // Only one request is under way at a time. If its answer is out of date when it comes, another follows.
  async #updateDetections() {
    this.#detectionOutlines = null;
    this.#foundWells = {};
    if (!this.form.showDetections || this.#isDetecting) return;
    const { video, frame } = this.viewer;
    const { overview } = this;
    let answer;
    this.#isDetecting = true;
    try {
      answer = await call("setup/detections", { video, frame });
    } finally {
      this.#isDetecting = false;
    }
    if (this.viewer.screen !== this) return;
    if (frame !== this.viewer.frame || overview !== this.overview) {
      await this.#updateDetections();
      return;
    }
    const { outlines, wells, doubt } = answer;
    this.#foundWells = wells;
    this.#detectionOutlines = outlines;
    this.detectionCount.textContent = outlines ? `${outlines.length} in this frame` : `none, as ${doubt}`;
    this.viewer.draw();
  }
}

function rectangleBetween([x1, y1], [x2, y2]) {
  return [
    [x1, y1],
    [x2, y1],
    [x2, y2],
    [x1, y2],
  ];
}

function bottomLeftOf(outline) {
  const downAndLeft = ([x, y]) => y - x;
  return outline.reduce((best, corner) => (downAndLeft(corner) > downAndLeft(best) ? corner : best));
}

// What the pointer does on the screen "Set up": it draws with the chosen tool, or else moves and resizes.

import { alongLine, clamp, distance, shifted } from "../geometry.js";
import {
  holds,
  isFloor,
  isOnEdge,
  laidOut,
  middleOf,
  pointsBetween,
  ringEdgeAt,
  shapeAt,
  WALL_PERCENT,
  withPointAt,
} from "./shapes.js";
import { KINDS, paint } from "./tools.js";

/** @import { Pen } from "../pen.js" */
/** @import { SetupScreen } from "./screen.js" */

const REACH_PX = 9; // on the screen, for grabbing a point or an edge
const MIN_POLYGON_CORNERS = 3;

export class Sketch {
  /** @type {string | null} A key of KINDS, "template" or "clicks". */
  tool = null;
  outline = "rectangle"; // what the tools draw that have no kind of their own
  plate = { rows: 4, columns: 6 };
  /** @type {Drawn[]} What is being drawn. It stays until it is saved, so a refusal does not lose it. */
  unsaved = [];
  /** @type {{ key: string, index: number } | null} */
  #chosen = null;
  /** @type {{ points: Place[] } | null} Where the chosen shape is, while it is being dragged and saved. */
  #dragged = null;
  /** @type {Drawn | null} Where a ring's edge is, while it is being dragged. */
  #ringEdge = null;

  /** @param {SetupScreen} screen */
  constructor(screen) {
    this.screen = screen;
  }

  get chosen() {
    const { key, index } = this.#chosen ?? {};
    return this.screen.overview.shapes.find((shape) => shape.drawn.key === key && shape.index === index);
  }

  /** What the tool draws. */
  get kind() {
    return KINDS[this.tool ?? ""]?.kind ?? this.outline;
  }

  get template() {
    const { templates, assay } = this.screen.overview;
    return assay ? templates[assay] : null;
  }

  /** A scale bar that has been drawn, and waits for its length. */
  get barWithoutLength() {
    return this.unsaved.find(({ kind }) => kind === "bar");
  }

  get #reach() {
    return REACH_PX * this.screen.app.viewer.screenPixel;
  }

  /** @param {string | null} tool */
  chooseTool(tool) {
    this.tool = tool;
    this.unsaved = [];
    this.#chosen = null;
    this.#dragged = null;
  }

  /** @param {Shape | undefined} shape */
  choose(shape) {
    this.chooseTool(null);
    this.#chosen = shape ? { key: shape.drawn.key, index: shape.index } : null;
  }

  /** @param {Pen} pen */
  draw(pen) {
    const { chosen } = this;
    for (const shape of this.screen.overview.shapes) {
      const points = shape === chosen && this.#dragged?.points;
      if (points) paint(pen, { ...shape.drawn, points }, null, true);
      else paint(pen, shape.drawn, shape.outlines, shape === chosen);
    }
    if (this.#ringEdge) paint(pen, this.#ringEdge, null, false);
    for (const drawn of this.unsaved) paint(pen, drawn, null, this.tool !== "template");
  }

  /**
   * @param {Place} place
   * @returns {Drag | null}
   */
  press(place) {
    if (!this.tool) return this.#grabRing(place) ?? this.#grab(place);
    const isClicked = this.tool === "clicks" || (this.tool !== "template" && this.kind === "polygon");
    return isClicked ? null : this.#dragOut(this.tool, place);
  }

  /** @param {Place} place */
  click(place) {
    if (!this.tool) return this.choose(shapeAt(this.screen.overview.shapes, place, this.#reach));
    const corners = this.unsaved[0]?.points ?? [];
    if (corners.length >= MIN_POLYGON_CORNERS && distance(place, corners[0]) < this.#reach)
      return this.closePolygon();
    this.unsaved = [{ key: this.tool, kind: "polygon", points: [...corners, place] }];
  }

  async closePolygon() {
    const [drawn] = this.unsaved;
    if (drawn?.kind === "polygon" && drawn.points.length >= MIN_POLYGON_CORNERS) await this.save(drawn);
  }

  /** @param {Drawn} drawn */
  save(drawn) {
    return this.#whileSaving(() => this.screen.addShape(drawn));
  }

  /**
   * The tool is put away at once. It comes back with its drawing if that is refused.
   * @param {() => Promise<unknown>} saving
   */
  async #whileSaving(saving) {
    const { tool, unsaved } = this;
    this.tool = null;
    try {
      await saving();
    } catch (error) {
      this.tool ??= tool;
      throw error;
    }
    if (this.unsaved === unsaved) this.unsaved = [];
  }

  /**
   * @param {string} key the tool
   * @param {Place} start
   * @returns {Drag}
   */
  #dragOut(key, start) {
    const { kind, template } = this;
    const isTemplate = key === "template" && template !== null;
    return {
      move: (end) => {
        if (isTemplate) this.unsaved = laidOut(template, start, end);
        else this.unsaved = [{ key, kind, points: pointsBetween(kind, start, end), ...this.plate }];
      },
      release: (hasMoved) => {
        const shapes = this.unsaved;
        if (!hasMoved) return null;
        if (isTemplate)
          return this.#whileSaving(() => this.screen.change("setup/template", () => ({ shapes })));
        if (kind !== "bar") return this.save(shapes[0]);
        return requestAnimationFrame(() => document.getElementById("bar-length")?.focus());
      },
    };
  }

  /**
   * A ring is resized by its edge.
   * @param {Place} start
   * @returns {Drag | null}
   */
  #grabRing(start) {
    const shape = this.screen.overview.shapes.find((one) => ringEdgeAt(one, start, this.#reach));
    const edge = shape && ringEdgeAt(shape, start, this.#reach);
    if (!shape || !edge) return null;
    const { key, percents = [] } = shape.drawn;
    const middle = middleOf(edge.corners);
    const [lowest, highest] = edge.index === 0 ? [1, percents[1] - 1] : [percents[0] + 1, WALL_PERCENT - 1];
    const oldPercent = percents[edge.index];
    let percent = oldPercent;
    this.choose(shape);
    return {
      move: (place) => {
        percent = clamp(
          Math.round((oldPercent * distance(place, middle)) / distance(start, middle)),
          lowest,
          highest,
        );
        const points = edge.corners.map((corner) => alongLine(middle, corner, [percent / oldPercent, 0]));
        this.#ringEdge = { key, kind: "polygon", points, name: `${percent}%` };
      },
      release: (hasMoved) => {
        this.#ringEdge = null;
        return hasMoved && this.screen.changeShape(shape, { percents: percents.with(edge.index, percent) });
      },
    };
  }

  /**
   * A point of the chosen shape resizes it, and the rest moves it. A floor has to be chosen first, or be taken
   * by its edge, so that dragging the picture about does not move it.
   * @param {Place} start
   * @returns {Drag | null}
   */
  #grab(start) {
    const { chosen } = this;
    const reach = this.#reach;
    const nearPoint = (/** @type {Shape} */ one) =>
      one.drawn.points.findIndex((own) => distance(own, start) < reach);
    const movable = this.screen.overview.shapes.filter(({ drawn }) => drawn.points.length > 0);
    const shape = chosen && nearPoint(chosen) >= 0 ? chosen : shapeAt(movable, start, reach);
    if (!shape) return null;
    const wasChosen = shape === chosen;
    if (isFloor(shape.drawn) && !wasChosen && !isOnEdge(shape, start, reach) && holds(shape, start))
      return null;

    const { drawn } = shape;
    const point = wasChosen || drawn.kind !== "circle" ? nearPoint(shape) : -1;
    this.choose(shape);
    return {
      move: (place) => {
        const moved = drawn.points.map((own) => shifted(own, start, place));
        this.#dragged = { points: point >= 0 ? withPointAt(drawn, point, place) : moved };
      },
      release: async (hasMoved) => {
        const dragged = this.#dragged;
        try {
          if (hasMoved && dragged) await this.screen.changeShape(shape, { points: dragged.points });
        } finally {
          if (this.#dragged === dragged) this.#dragged = null;
        }
      },
    };
  }
}

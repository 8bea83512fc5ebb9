// The screen "Set up": the assay, the shapes and the scale, and what the detector finds with them.

import { inTurn } from "../actions.js";
import { asUpload, call } from "../api.js";
import { distance } from "../geometry.js";
import { History, serverStep } from "../history.js";
import { Detections } from "./detections.js";
import { setupView } from "./panel.js";
import { Sketch } from "./sketch.js";
import { freeName, NAMED_KEYS } from "./tools.js";

/** @import { App } from "../app.js" */
/** @import { Pen } from "../pen.js" */
/** @typedef {{ [Name in keyof Answers]: Answers[Name] extends SetupChange ? Name : never }[keyof Answers]} Change */

const DETECTION_COLOUR = "#38b6ff";
const CLICK_COLOUR = "#ff4fd8";
const CLICK_REACH_PX = 8; // on the screen; a click this near an earlier one takes it back

/** @implements {AppScreen} */
export class SetupScreen {
  /** @type {SetupOverview} It is fetched before the screen is shown. */
  overview = /** @type {never} */ (null);
  history = new History();
  detections = new Detections();
  sketch = new Sketch(this);
  isAlone = false; // whether changes are for this video only
  keys = {
    Escape: () => this.sketch.chooseTool(null),
    Enter: () => this.sketch.closePolygon(),
    Delete: () => this.removeChosen(),
    Backspace: () => this.removeChosen(),
  };
  #video = "";

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  async enter() {
    const { video } = this.app;
    if (video !== this.#video) {
      this.sketch.chooseTool(null);
      this.isAlone = false;
    }
    this.#video = video;
    this.overview = await call("setup", { video });
  }

  view() {
    return setupView(this);
  }

  /** @param {number} frame */
  async load(frame) {
    return () => this.detections.ask(this.#video, frame);
  }

  /** @param {Pen} pen */
  draw(pen) {
    for (const outline of this.detections.found?.outlines ?? []) {
      pen.line(outline, DETECTION_COLOUR, { closed: true, filled: true });
    }
    this.sketch.draw(pen);
    for (const [frame, x, y] of this.overview.clicks) {
      if (frame === this.app.viewer.frame) pen.dot([x, y], CLICK_COLOUR);
    }
  }

  /** @param {Place} place */
  press(place) {
    return this.sketch.press(place);
  }

  /** @param {Place} place */
  click(place) {
    return this.sketch.tool === "clicks" ? this.#clickOnAnimal(place) : this.sketch.click(place);
  }

  /**
   * The request is made only when its turn comes, from the overview as it is then.
   * @param {Change} name
   * @param {() => object} makeRequest
   */
  change(name, makeRequest) {
    const video = this.#video;
    const alone = this.isAlone;
    return inTurn(async () => {
      try {
        const { step, overview } = await call(name, { video, alone, ...makeRequest() });
        this.history.record(serverStep(step, () => this.#showUndone(video)));
        this.overview = overview;
      } catch (error) {
        this.overview = await call("setup", { video }).catch(() => this.overview);
        throw error;
      }
      this.detections.ask(video, this.app.viewer.frame);
    });
  }

  /** @param {string} video */
  async #showUndone(video) {
    this.sketch.chooseTool(null);
    await (video === this.#video ? this.app.refresh() : this.app.go("setup", video));
  }

  /** @param {Record<string, string | number | null>} values */
  changeSettings(values) {
    return this.change("setup/settings", () => ({ values }));
  }

  /** @param {string} assay empty for none */
  async chooseAssay(assay) {
    await this.change("setup/assay", () => ({ assay: assay || null }));
    const { templates, shapes, missing_zones: missingZones } = this.overview;
    const hasArena = shapes.some(({ drawn }) => drawn.key === "arena");
    const needsTemplate = templates[assay]?.drag && (!hasArena || missingZones.length > 0);
    this.sketch.chooseTool(needsTemplate ? "template" : null);
  }

  /** @param {Drawn} drawn */
  async addShape(drawn) {
    await this.change("setup/shape", () => {
      const name = NAMED_KEYS.includes(drawn.key) ? freeName(drawn.key, this.overview.shapes) : "";
      return { new: { ...drawn, name } };
    });
    this.#chooseLatest(drawn.key);
  }

  /**
   * @param {Shape} shape
   * @param {Partial<Drawn> | null} changes null removes it
   */
  async changeShape({ drawn: { key }, index }, changes) {
    await this.change("setup/shape", () => {
      const now = this.overview.shapes.find((shape) => shape.drawn.key === key && shape.index === index);
      if (!now) throw new Error("That shape has been removed.");
      return { old: { key, index, text: now.text }, new: changes && { ...now.drawn, ...changes } };
    });
    if (changes?.key) this.#chooseLatest(changes.key);
  }

  /**
   * @param {Shape} shape
   * @param {string} name
   */
  rename(shape, name) {
    const namesakes = this.overview.shapes.filter((other) => other !== shape && other.drawn.name === name);
    if (!name) throw new Error("Give it a name.");
    // Shapes of one name make one zone, if they are of one kind.
    if (namesakes.some(({ drawn }) => drawn.key !== shape.drawn.key || drawn.key === "regions")) {
      throw new Error(`The name ${name} is taken. Choose another.`);
    }
    return this.changeShape(shape, { name });
  }

  /** @param {Shape} shape */
  remove(shape) {
    this.sketch.choose(undefined);
    return this.changeShape(shape, null);
  }

  removeChosen() {
    return this.sketch.chosen && this.remove(this.sketch.chosen);
  }

  /**
   * @param {TableKey} key
   * @param {File | null} file
   */
  async setTable(key, file) {
    const table = file && (await asUpload(file));
    await this.change("setup/table", () => ({ key, table }));
  }

  /** @param {string} key */
  #chooseLatest(key) {
    if (!this.sketch.tool)
      this.sketch.choose(this.overview.shapes.findLast(({ drawn }) => drawn.key === key));
  }

  /** @param {Place} place */
  #clickOnAnimal(place) {
    const { viewer } = this.app;
    const { frame } = viewer;
    if (!viewer.isInPicture(place)) throw new Error("Click inside the picture.");
    const reach = CLICK_REACH_PX * viewer.screenPixel;
    return this.change("setup/clicks", () => {
      const { clicks } = this.overview;
      const others = clicks.filter(([own, x, y]) => own !== frame || distance([x, y], place) > reach);
      return { clicks: others.length < clicks.length ? others : [...clicks, [frame, ...place]] };
    });
  }
}

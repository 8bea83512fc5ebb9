// The screen "Label": correct the model's guesses on chosen frames, and train again.

import { inTurn } from "../actions.js";
import { call } from "../api.js";
import { History } from "../history.js";
import { clearMessage, showNotice } from "../messages.js";
import { labelView } from "./panel.js";
import { Placing } from "./placing.js";
import { PlanForm } from "./plan_form.js";
import { SavedLabels } from "./saved_labels.js";

/** @import { App } from "../app.js" */
/** @import { Pen } from "../pen.js" */

const NUDGE_PX = 0.5; // in the frame

/** @implements {AppScreen} */
export class LabelScreen {
  /** @type {LabelOverview} It is fetched before the screen is shown. */
  overview = /** @type {never} */ (null);
  labels = new SavedLabels();
  /** @type {Placing} Of the frame that is shown. */
  placing;
  /** @type {PlanForm | null} While it is open, nothing else on this screen changes a label. */
  planForm = null;
  #history = new History();
  /** @type {Map<string, number[]>} The suggested frames, by video. */
  #suggestions = new Map();

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.placing = new Placing(this, 0, []);
  }

  get history() {
    return this.planForm ? undefined : this.#history;
  }

  /** @returns {Record<string, () => unknown>} */
  get keys() {
    const { placing, app } = this;
    if (this.planForm || app.viewer.isPlaying) return {};
    return {
      Enter: () => this.accept(),
      n: () => this.stepInList(1),
      b: () => this.stepInList(-1),
      ArrowDown: () => placing.choose(placing.animal, placing.point + 1),
      ArrowUp: () => placing.choose(placing.animal, placing.point - 1),
      "Shift+ArrowLeft": () => placing.nudge(-NUDGE_PX, 0),
      "Shift+ArrowRight": () => placing.nudge(NUDGE_PX, 0),
      "Shift+ArrowUp": () => placing.nudge(0, -NUDGE_PX),
      "Shift+ArrowDown": () => placing.nudge(0, NUDGE_PX),
      p: () => app.viewer.pointer && placing.click(app.viewer.pointer),
      h: () => placing.hide(),
      a: () => placing.addAnimal(),
      Delete: () => placing.removeAnimal(),
      Backspace: () => placing.removeAnimal(),
      t: () => this.train(),
    };
  }

  get labelsPoses() {
    return this.overview.plan?.kind !== "keypoints";
  }

  get focus() {
    return this.placing.focus;
  }

  /** @param {number} animal */
  nameOf(animal) {
    return this.overview.animal_names[animal] ?? `animal ${animal}`;
  }

  get showsPictures() {
    return this.app.viewer.info.picture_names !== null;
  }

  /** The suggested frames, and then the other labelled ones. A set of pictures lists them all. */
  get listedFrames() {
    if (this.showsPictures) return [...Array(this.app.viewer.info.frames).keys()];
    const labelled = this.overview.frames.toSorted((first, second) => first - second);
    return [...new Set([...this.#suggestedFrames, ...labelled])];
  }

  get #suggestedFrames() {
    return this.#suggestions.get(this.app.video) ?? [];
  }

  async enter() {
    this.overview = await call("labels", { video: this.app.video });
    this.labels.names = this.overview.names;
    if (!this.overview.plan) this.planForm ??= new PlanForm(this);
    else if (this.planForm?.isFirst) this.planForm = null;
  }

  view() {
    return this.planForm?.view() ?? labelView(this);
  }

  /** @param {number} frame */
  async load(frame) {
    const { video, viewer } = this.app;
    const animals = await this.labels.read(video, frame, !viewer.isPlaying);
    return () => {
      const old = this.placing;
      const isUnchanged = old.video === video && old.frame === frame && isSame(old.animals, animals);
      if (isUnchanged) return; // the chosen point stays chosen
      this.placing = new Placing(this, frame, animals);
      if (this.focus) viewer.lookAt(this.focus);
      requestAnimationFrame(() =>
        document.querySelector("#queue [aria-pressed=true]")?.scrollIntoView({ block: "nearest" }),
      );
    };
  }

  /** @param {Pen} pen */
  draw(pen) {
    if (this.placing.video === this.app.video) this.placing.draw(pen);
  }

  /** @param {Place} place */
  press(place) {
    return this.planForm ? null : this.placing.press(place);
  }

  /** @param {Place} place */
  click(place) {
    return this.planForm ? null : this.placing.click(place);
  }

  /**
   * @param {Placing} placing
   * @param {[number, number][]} touched
   */
  async save({ video, frame, animals }, touched) {
    try {
      return await this.labels.write(video, frame, animals, touched, (change) => {
        this.#history.record(this.labels.stepFor(change, () => this.#showFrame(video, frame)));
        this.overview.frames = this.overview.frames.filter((other) => other !== frame);
        if (change.after) this.overview.frames.push(frame);
      });
    } catch (error) {
      // Show what is really saved. If that fails too, the first error is the one to report.
      await this.app.viewer.reload().catch(() => {});
      throw error;
    }
  }

  /** @type {(video: string, frame: number) => Promise<void>} */
  async #showFrame(video, frame) {
    await (video === this.app.video ? this.enter() : this.app.go("label", video));
    await this.app.viewer.goTo(frame);
  }

  /** Save the model's guess as labels, and go on to the next frame of the list. */
  async accept() {
    const { placing } = this;
    if (placing.animals.length > 0 && !placing.isSaved) await placing.save([]);
    await this.stepInList(1);
  }

  /**
   * From a suggested frame, this stays among the suggestions.
   * @param {number} step
   */
  async stepInList(step) {
    const { viewer } = this.app;
    const suggested = this.#suggestedFrames;
    const frames = suggested.includes(viewer.frame) ? suggested : this.listedFrames;
    const frame = frames[frames.indexOf(viewer.frame) + step];
    if (frame === undefined) showNotice("No more frames in the list. Train, or ask for more.");
    else await viewer.goTo(frame);
  }

  /** @param {"varied" | "doubtful"} kind */
  async suggest(kind) {
    const { video, viewer } = this.app;
    showNotice("Choosing frames…");
    const frames = await call("labels/suggest", { video, kind });
    clearMessage();
    this.#suggestions.set(video, frames);
    if (frames.length > 0 && this.app.screen === this && video === this.app.video)
      await viewer.goTo(frames[0]);
  }

  train() {
    return this.app.activity.begin("labels/train");
  }

  /**
   * @param {Plan} plan
   * @param {Map<string, string>} newNames by the old ones
   */
  async savePlan(plan, newNames) {
    await inTurn(() => call("labels/plan", { plan, new_names: Object.fromEntries(newNames) }));
    if (plan.kind !== this.overview.plan?.kind) this.#history = new History();
    this.labels.followRenaming(newNames);
    this.placing = new Placing(this, 0, []);
    await this.#reopen();
  }

  /** @param {string} folder */
  async chooseFolder(folder) {
    await inTurn(() => call("labels/folder", { folder }));
    this.#history = new History();
    await this.app.refreshCohort();
    await this.#reopen(this.app.cohort.pictures[0]);
  }

  async #reopen(video = this.app.video) {
    await this.app.go("label", video);
    if (this.overview.plan) this.planForm = null;
  }
}

/** @type {(first: Labels, second: Labels) => boolean} */
const isSame = (first, second) => JSON.stringify(first) === JSON.stringify(second);

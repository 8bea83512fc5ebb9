// The labels as this tab knows them: reading, saving in order, and the steps that undo a change.

import { allSaved, inTurn } from "../actions.js";
import { call } from "../api.js";

/**
 * @typedef {object} LabelChange
 * @property {string} video
 * @property {number} frame
 * @property {string[]} names of the points, in the order that `before` and `after` have them
 * @property {Labels | null} before
 * @property {Labels | null} after
 */

export class SavedLabels {
  /** @type {string[]} The plan's points, as they are now. */
  names = [];
  /** @type {Map<string, Labels | null>} By video and frame. */
  #saved = new Map();
  /** @type {LabelChange[]} */
  #changes = [];

  /** @type {(video: string, frame: number) => boolean} */
  isSaved(video, frame) {
    return Boolean(this.#saved.get(`${frame} ${video}`));
  }

  /**
   * The frame's labels, or else the model's guess.
   * @type {(video: string, frame: number, mayGuess: boolean) => Promise<Labels>}
   */
  async read(video, frame, mayGuess) {
    await allSaved();
    const turn = allSaved();
    const { saved, guess } = await call("labels/frame", { video, frame, guess: mayGuess });
    if (turn !== allSaved()) return this.read(video, frame, mayGuess); // a change has overtaken the answer
    this.#saved.set(`${frame} ${video}`, saved);
    return structuredClone(saved ?? guess ?? []);
  }

  /**
   * Save a frame's labels.
   * @param {string} video
   * @param {number} frame
   * @param {Labels} labels
   * @param {[animal: number, point: number][]} touched those that the user has placed
   * @param {(change: LabelChange) => void} onSaved
   */
  write(video, frame, labels, touched, onSaved) {
    const wanted = structuredClone(labels);
    return inTurn(async () => {
      const before = this.#saved.get(`${frame} ${video}`) ?? null;
      const after = await this.#send(video, frame, { before, after: wanted, touched });
      onSaved({ video, frame, names: this.names, before, after });
      return structuredClone(after ?? []);
    });
  }

  /**
   * The step finds each point by its name, so it outlasts a change of the plan.
   * @param {LabelChange} change
   * @param {() => Promise<unknown>} show
   * @returns {Step}
   */
  stepFor(change, show) {
    this.#changes.push(change);
    /** @type {(labels: Labels | null) => Labels | null} */
    const inPresentOrder = (labels) =>
      labels?.map((places) => this.names.map((name) => places[change.names.indexOf(name)] ?? null)) ?? null;
    /** @type {(from: Labels | null, to: Labels | null) => Promise<unknown>} */
    const send = (from, to) =>
      this.#send(change.video, change.frame, { before: inPresentOrder(from), after: inPresentOrder(to) });
    return {
      undo: () => send(change.after, change.before),
      redo: () => send(change.before, change.after),
      show,
    };
  }

  /** @param {Map<string, string>} newNames by the old ones */
  followRenaming(newNames) {
    for (const change of this.#changes) change.names = change.names.map((name) => newNames.get(name) ?? name);
  }

  /**
   * The server applies only the difference from `before`, so that another tab's changes stay.
   * @type {(video: string, frame: number, change: object) => Promise<Labels | null>}
   */
  async #send(video, frame, change) {
    const { saved } = await call("labels/update", { video, frame, ...change });
    this.#saved.set(`${frame} ${video}`, saved);
    return saved;
  }
}

// One result's edits: making them, and the steps that undo them.

import { inTurn } from "../actions.js";
import { call } from "../api.js";
import { History } from "../history.js";

export class Corrections {
  history = new History();

  /**
   * Edits from before the page was opened can be undone too.
   * @param {string} result
   * @param {ReviewOverview} overview
   * @param {(edit: Edit | undefined) => Promise<unknown>} show shows the result again, at any edit that is given
   */
  constructor(result, overview, show) {
    this.result = result;
    this.overview = overview;
    this.show = show;
    const { edits } = overview;
    for (const index of edits.keys()) this.#record(edits.slice(0, index), edits.slice(0, index + 1));
  }

  /**
   * @param {"review/add" | "review/place" | "review/remove"} name
   * @param {object} request
   */
  async make(name, request) {
    const seen = this.overview.edits;
    try {
      await inTurn(async () => {
        const before = this.overview.edits;
        // An edit is removed by its place in the list that the user saw.
        await this.#send(name, request, name === "review/remove" ? seen : before);
        this.#record(before, this.overview.edits);
      });
    } finally {
      await this.show(undefined);
    }
  }

  /**
   * @param {Edit[]} before
   * @param {Edit[]} after
   */
  #record(before, after) {
    const isChanged = (/** @type {Edit} */ edit, /** @type {number} */ index) =>
      JSON.stringify(edit) !== JSON.stringify((before.length > after.length ? after : before)[index]);
    const changed = (before.length > after.length ? before : after).find(isChanged);
    this.history.record({
      undo: () => this.#send("review/restore", { edits: before }, after),
      redo: () => this.#send("review/restore", { edits: after }, before),
      show: () => this.show(changed),
    });
  }

  /**
   * @param {"review/add" | "review/place" | "review/remove" | "review/restore"} name
   * @param {object} request
   * @param {Edit[]} seen the edits that it builds on
   */
  async #send(name, request, seen) {
    const { result } = this;
    try {
      this.overview = await call(name, { result, version: this.overview.version, seen, ...request });
    } catch (error) {
      this.overview = await call("review", { result }).catch(() => this.overview);
      throw error;
    }
  }
}

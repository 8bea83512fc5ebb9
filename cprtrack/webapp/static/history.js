// Undoing and redoing.

import { inTurn } from "./actions.js";
import { call } from "./api.js";

export class History {
  /** @type {Step[]} */
  #done = [];
  /** @type {Step[]} */
  #undone = [];

  get canUndo() {
    return this.#done.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /** @param {Step} step */
  record(step) {
    this.#done.push(step);
    this.#undone.length = 0;
  }

  undo() {
    return this.#reverse("undo", this.#done, this.#undone);
  }

  redo() {
    return this.#reverse("redo", this.#undone, this.#done);
  }

  /**
   * A step that is refused is dropped, so that it does not bar the way to earlier ones.
   * @param {"undo" | "redo"} direction
   * @param {Step[]} from
   * @param {Step[]} to
   */
  async #reverse(direction, from, to) {
    const reversed = await inTurn(async () => {
      const step = from.pop();
      await step?.[direction]();
      if (step) to.push(step);
      return step;
    });
    await reversed?.show?.();
  }
}

/**
 * A step that the server has recorded (steps.py).
 * @param {string} name
 * @param {() => Promise<unknown>} show
 * @returns {Step}
 */
export function serverStep(name, show) {
  const reverse = () => call("reverse", { step: name });
  return { undo: reverse, redo: reverse, show };
}

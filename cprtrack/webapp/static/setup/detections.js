// What the detector finds in the frame that is shown. The first answer after a change takes seconds,
// so the picture does not wait for it, and only one request is under way at a time.

import { act } from "../actions.js";
import { call } from "../api.js";

export class Detections {
  /** @type {Answers["setup/detections"] | null} Null while it is being fetched. */
  found = null;
  /** @type {{ video: string, frame: number } | null} */
  #wanted = null;
  #isFetching = false;

  /**
   * @param {string} video
   * @param {number} frame
   */
  ask(video, frame) {
    this.found = null;
    this.#wanted = { video, frame };
    if (!this.#isFetching) act(() => this.#fetchUntilCurrent());
  }

  async #fetchUntilCurrent() {
    this.#isFetching = true;
    try {
      while (this.#wanted) {
        const request = this.#wanted;
        this.#wanted = null;
        const found = await call("setup/detections", request);
        if (!this.#wanted) this.found = found;
      }
    } finally {
      this.#isFetching = false;
    }
  }
}

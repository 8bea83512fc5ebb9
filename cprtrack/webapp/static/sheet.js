// One video's labels as this tab knows them: saving in order, and undoing.

import { call } from "./api.js";

export class Sheet {
  #queue = Promise.resolve();
  #saved = new Map();
  #undo = [];
  #redo = [];
  pending = 0;

  constructor(video) {
    this.video = video;
  }

  get canUndo() {
    return this.#undo.length > 0;
  }

  isSaved(frame) {
    return Boolean(this.#saved.get(frame));
  }

  #inTurn(work) {
    this.pending += 1;
    const done = this.#queue.then(work).finally(() => (this.pending -= 1));
    this.#queue = done.catch(() => {});
    return done;
  }

  // The frame's animals: its labels, or else the model's guess.
  read(frame, guessing = true) {
    return this.#inTurn(async () => {
      const { saved, guess } = await call("labels/frame", { video: this.video, frame, guess: guessing });
      this.#saved.set(frame, saved);
      return structuredClone(saved ?? guess ?? []);
    });
  }

  // The server applies the difference from `before`, so that another tab's changes stay.
  async #send(frame, before, after, touched = []) {
    const { saved } = await call("labels/update", { video: this.video, frame, before, after, touched });
    this.#saved.set(frame, saved);
    return saved;
  }

  write(frame, animals, touched) {
    const after = structuredClone(animals);
    return this.#inTurn(async () => {
      const old = this.#saved.get(frame);
      const saved = await this.#send(frame, old, after, touched);
      this.#undo.push({ frame, before: old, after });
      this.#redo = [];
      return structuredClone(saved ?? []);
    });
  }

  // Each returns the frame that changed, if any did.
  undo() {
    return this.#revert(() => [this.#undo, this.#redo]);
  }

  redo() {
    return this.#revert(() => [this.#redo, this.#undo]);
  }

  #revert(stacks) {
    return this.#inTurn(async () => {
      const [from, to] = stacks();
      if (!from.length) return undefined;
      const { frame, before, after } = from.pop();
      await this.#send(frame, after, before);
      to.push({ frame, before: after, after: before });
      return frame;
    });
  }

  settled() {
    return this.#queue;
  }
}

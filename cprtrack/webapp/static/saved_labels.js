// One video's labels as this tab knows them: saving in order, and undoing.
//
// A frame's labels are a list of animals. Each is a list of places, with null where a point is hidden.

import { call } from "./api.js";

export class SavedLabels {
  pendingRequests = 0;
  #latestRequest = Promise.resolve();
  #savedByFrame = new Map(); // null for a frame that has no labels
  #undoStack = []; // of changes { frame, before, after }
  #redoStack = [];

  constructor(video) {
    this.video = video;
  }

  get canUndo() {
    return this.#undoStack.length > 0;
  }

  isSaved(frame) {
    return Boolean(this.#savedByFrame.get(frame));
  }

  // The frame's labels, or else the model's guess, if `mayGuess`.
  read(frame, mayGuess) {
    return this.#enqueue(async () => {
      const { saved, guess } = await call("labels/frame", { video: this.video, frame, guess: mayGuess });
      this.#savedByFrame.set(frame, saved);
      return structuredClone(saved ?? guess ?? []);
    });
  }

  // Save a frame's labels, and return them as the server now has them.
  // `touched` lists the pairs [animal, point] that the user placed.
  write(frame, animals, touched) {
    const after = structuredClone(animals);
    return this.#enqueue(async () => {
      const change = { frame, before: this.#savedByFrame.get(frame), after };
      const saved = await this.#send(change, touched);
      this.#undoStack.push(change);
      this.#redoStack.length = 0;
      return structuredClone(saved ?? []);
    });
  }

  // Undoing and redoing return the frame that changed, if any did.
  undo() {
    return this.#reverseLatest(this.#undoStack, this.#redoStack);
  }

  redo() {
    return this.#reverseLatest(this.#redoStack, this.#undoStack);
  }

  // Wait until all the requests so far have ended.
  settled() {
    return this.#latestRequest;
  }

  #reverseLatest(fromStack, toStack) {
    return this.#enqueue(async () => {
      const change = fromStack.pop();
      if (!change) return undefined;
      const reversed = { frame: change.frame, before: change.after, after: change.before };
      await this.#send(reversed, []);
      toStack.push(reversed);
      return change.frame;
    });
  }

  // The server applies only the difference from `before`, so that another tab's changes stay.
  async #send(change, touched) {
    const { saved } = await call("labels/update", { video: this.video, ...change, touched });
    this.#savedByFrame.set(change.frame, saved);
    return saved;
  }

  // Run `request` after all earlier ones, whether or not they fail.
  #enqueue(request) {
    this.pendingRequests += 1;
    const outcome = this.#latestRequest.then(request).finally(() => {
      this.pendingRequests -= 1;
    });
    this.#latestRequest = outcome.catch(() => {});
    return outcome;
  }
}

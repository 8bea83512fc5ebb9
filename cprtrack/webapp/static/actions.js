// All that the user does goes through `act`, and all that changes a file goes through `inTurn`.

import { clearError, showError } from "./messages.js";

let renderPage = () => {};
/** @type {Promise<unknown>} */
let latestChange = Promise.resolve();
let unsavedChanges = 0;

addEventListener("beforeunload", (event) => {
  if (unsavedChanges > 0) event.preventDefault();
});

/** @param {() => void} render brings the whole page up to date */
export function renderWith(render) {
  renderPage = render;
}

/**
 * Do something, show its error if it has one, and bring the page up to date when it starts and when it ends.
 * @param {() => unknown} action
 */
export async function act(action) {
  try {
    const outcome = action();
    if (outcome instanceof Promise) {
      queueMicrotask(renderPage);
      await outcome;
    }
  } catch (error) {
    if (!(error instanceof Error) || error.constructor !== Error) console.error(error); // a fault of ours
    showError(error instanceof Error ? error.message : String(error));
  }
  queueMicrotask(renderPage); // and not at once, as a render may itself set off an event
}

/**
 * Make a change after all earlier ones have ended, so that it can build on their answers.
 * It must not itself wait for a later turn.
 * @template Outcome
 * @param {() => Promise<Outcome>} change
 */
export async function inTurn(change) {
  unsavedChanges += 1;
  const coming = latestChange.then(change);
  latestChange = coming.catch(() => {});
  try {
    const outcome = await coming;
    clearError();
    return outcome;
  } finally {
    unsavedChanges -= 1;
  }
}

export function isSaving() {
  return unsavedChanges > 0;
}

/** Wait until the changes so far have ended. */
export function allSaved() {
  return latestChange;
}

// The page starts here: it opens the first screen, and listens to the keyboard.
// page.d.ts says what a screen is, and each has a folder of its own.

import { act, renderWith } from "./actions.js";
import { call } from "./api.js";
import { App } from "./app.js";

const FIELDS = "select, input:not([type=range], [type=checkbox])";

/**
 * The name under which a key is listed in `keys`.
 * @param {KeyboardEvent} event
 */
function shortcutName(event) {
  const isCharacter = event.key.length === 1;
  const key = isCharacter ? event.key.toLowerCase() : event.key;
  const shift = event.shiftKey ? "Shift+" : "";
  // Some keyboards type a bracket with AltGr, which counts as Control and Alt.
  if ((event.ctrlKey && !event.altKey) || event.metaKey) return `Control+${shift}${key}`;
  // Shift does not count for a character, since some keyboards need it to type one such as "+".
  return isCharacter ? key : `${shift}${key}`;
}

/**
 * @param {App} app
 * @returns {Record<string, () => unknown>}
 */
function shortcuts({ screen, viewer }) {
  const history = screen?.history;
  const undoing = history && {
    "Control+z": () => history.undo(),
    "Control+Shift+z": () => history.redo(),
    "Control+y": () => history.redo(),
  };
  // A screen's keys act on the frame that is shown, so they wait while that is about to be replaced.
  const isReady = !viewer.screen || viewer.isSettled || viewer.isPlaying;
  return { ...(viewer.screen && viewer.keys), ...undoing, ...(isReady && screen?.keys) };
}

/**
 * @param {App} app
 * @param {KeyboardEvent} event
 */
function onKeyDown(app, event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.matches(FIELDS)) {
    // Leaving a field saves it, and the next keys are shortcuts again.
    if (event.key === "Enter" && target.matches("input") && !event.defaultPrevented) target.blur();
    return;
  }
  const isPressingButton =
    target.matches(":is(button, summary, input):focus-visible") && [" ", "Enter"].includes(event.key);
  const isForBrowser = event.altKey && event.key.startsWith("Arrow");
  if (isPressingButton || isForBrowser || target.closest("dialog")) return;
  const action = shortcuts(app)[shortcutName(event)];
  if (!action) return;
  event.preventDefault();
  act(action);
}

/** @param {App} app */
function openAddress(app) {
  const address = new URLSearchParams(location.hash.slice(1));
  const name = /** @type {import("./app.js").ScreenName} */ (address.get("screen") ?? "videos");
  return app.go(
    Object.hasOwn(app.screens, name) ? name : "videos",
    address.get("video") ?? app.cohort.first ?? "",
  );
}

/** A button or a menu that was used with the pointer must not take the next keys, which are shortcuts. */
function freeKeysAfterPointer() {
  let usesPointer = false;
  for (const type of ["pointerdown", "keydown"]) {
    addEventListener(type, () => {
      usesPointer = type === "pointerdown";
    });
  }
  addEventListener(
    "click",
    ({ target }) => usesPointer && target instanceof Element && target.closest("button")?.blur(),
  );
  addEventListener(
    "change",
    ({ target }) => usesPointer && target instanceof HTMLSelectElement && target.blur(),
  );
}

async function start() {
  const app = new App(await call("cohort"));
  document.title = `${app.cohort.name} · cprtrack`;
  renderWith(() => app.render());
  addEventListener("keydown", (event) => onKeyDown(app, event));
  addEventListener("popstate", () => act(() => openAddress(app)));
  // The user may come back from moving videos, or from editing the sheet in another program.
  document.addEventListener("visibilitychange", () => document.hidden || act(() => app.activity.poll()));
  addEventListener("focus", () => app.screenName === "videos" && act(() => app.refresh()));
  freeKeysAfterPointer();
  await app.activity.poll({ isFirst: true });
  await openAddress(app);
}

await act(start);

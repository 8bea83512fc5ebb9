// The bars around every screen: the header, and those above and below the frame.

import { isSaving } from "./actions.js";
import { element } from "./dom.js";
import { aside, button, menu, numberField, spacer, toggle, undoButtons } from "./widgets.js";

/** @import { App, ScreenName } from "./app.js" */
/** @import { Viewer } from "./viewer.js" */

/** @type {[ScreenName, string][]} */
const TABS = [
  ["videos", "Videos"],
  ["setup", "Set up"],
  ["label", "Label"],
  ["review", "Review"],
  ["results", "Results"],
];
const PERCENT = 100;

/** @param {App} app */
export function header(app) {
  const tabs = TABS.map(([name, title]) => toggle(title, name === app.screenName, () => app.go(name)));
  const { activity } = app;
  const [tracked] = activity.status.queue.running;
  return [
    element("img", { src: "logo.svg", alt: "", class: "logo" }),
    element("b", {}, "cprtrack"),
    element("span", { class: "folder", title: app.cohort.name }, app.cohort.name),
    element("nav", {}, tabs),
    spacer(),
    activity.task && work("task", activity.task.progress, () => activity.stop("activity/stop-task")),
    tracked && work("tracking", tracked, () => activity.stop("activity/stop-tracking")),
  ];
}

/**
 * @param {string} id
 * @param {Progress} progress
 * @param {() => unknown} stop
 */
function work(id, progress, stop) {
  const text = element("span", {}, element("b", {}, progress.title), " ", describePhase(progress));
  return element("div", { id, class: "work" }, text, progressBar(progress.share), button("Stop", stop));
}

/** @param {Progress} progress */
export function describePhase({ phase, share }) {
  return share === null ? phase : `${phase}, ${Math.round(PERCENT * share)}%`;
}

/** @param {number | null} share with null, the bar shows only that work is going on */
export function progressBar(share) {
  return element("progress", { value: share });
}

/** @param {App} app */
export function toolbar(app) {
  const videos = app.videosFor(app.screenName);
  const options = videos.map((name) => [name, titleOf(name, app.cohort)]);
  const place = videos.indexOf(app.video);
  const open = (/** @type {string} */ video) => app.go(app.screenName, video);
  /** @type {(text: string, label: string, video: string | undefined) => Markup} */
  const neighbour = (text, label, video) =>
    button(text, () => video && open(video), { "aria-label": label, title: label, disabled: !video });
  return [
    neighbour("‹", "Previous video", videos[place - 1]),
    menu(options, app.video, open, { id: "video", "aria-label": "Video" }),
    neighbour("›", "Next video", videos[place + 1]),
    aside(`${place + 1} of ${videos.length}`),
    spacer(),
    element("span", { id: "saving", class: "aside" }, isSaving() ? "Saving…" : "Changes are saved"),
    app.screen?.history && undoButtons(app.screen.history),
  ];
}

/**
 * @param {string} name
 * @param {Cohort} cohort
 */
function titleOf(name, cohort) {
  return cohort.pictures.includes(name) ? `Labelled pictures: ${name.split("/").at(-1)}` : name;
}

/** @param {Viewer} viewer */
export function transport(viewer) {
  const { lastFrame, timeS } = viewer;
  const slider = element("input", {
    type: "range",
    id: "slider",
    "aria-label": "Position",
    max: lastFrame,
    value: String(viewer.wantedFrame),
    oninput: (/** @type {{ target: HTMLInputElement }} */ event) => viewer.goTo(Number(event.target.value)),
    onchange: () => {}, // after which it follows the frame again
  });
  const limits = { min: 0, max: lastFrame, whole: true };
  const time = timeS === null ? "" : `${timeS.toFixed(2)} s`;
  return [
    button("◂", () => viewer.step(-1), { "aria-label": "Previous frame", title: "Previous frame (←)" }),
    button(viewer.isPlaying ? "Pause" : "Play", () => viewer.togglePlaying(), { id: "play", title: "Space" }),
    button("▸", () => viewer.step(1), { "aria-label": "Next frame", title: "Next frame (→)" }),
    slider,
    numberField("Frame", viewer.wantedFrame, limits, (frame) => viewer.goTo(frame ?? 0)),
    element("span", { id: "time", class: "aside" }, viewer.info.picture_names?.[viewer.frame] ?? time),
    button("Fit", () => viewer.fit(), {
      title: "Show the whole frame (0). The wheel zooms, and dragging pans.",
    }),
  ];
}

// The table of videos. Its cells behave as a spreadsheet's: Enter goes down, and a pasted block fills many.

import { describePhase, progressBar } from "../bars.js";
import { element } from "../dom.js";
import { asSentence } from "../messages.js";
import { button, hint, textInput } from "../widgets.js";

/** @import { VideosScreen } from "./screen.js" */

export const STATES = {
  new: "New",
  waiting: "Waiting",
  running: "Running",
  stopped: "Stopped",
  done: "Done",
  doubtful: "Doubtful",
  failed: "Failed",
};
const MAX_SUGGESTED_VALUES = 24; // a column with more holds names, and not groups

/** @param {VideosScreen} screen */
export function videoTable(screen) {
  const videos = screen.shownVideos;
  const headings = ["", "Video", ...screen.headings, "State", ""].map((text) => element("th", {}, text));
  const rows = videos.map((standing) => videoRow(screen, standing));
  return [
    element(
      "table",
      { id: "videos" },
      element("thead", {}, element("tr", {}, headings)),
      element("tbody", {}, rows),
    ),
    videos.length === 0 && hint("No video matches."),
    screen.headings.map((heading, column) => suggestions(screen, heading, column)),
  ];
}

/**
 * What has been typed in a column is offered for its other cells, which spares misspelt groups.
 * @param {VideosScreen} screen
 * @param {string} heading
 * @param {number} column
 */
function suggestions(screen, heading, column) {
  const isOfGroups = screen.app.cohort.group_headings.includes(heading);
  const values = new Set(screen.app.cohort.videos.map(({ cells }) => cells[heading]).filter(Boolean));
  const offered = isOfGroups && values.size <= MAX_SUGGESTED_VALUES ? [...values] : [];
  const options = offered.map((value) => element("option", { value }));
  return element("datalist", { id: `values-${column}` }, options);
}

/**
 * @param {VideosScreen} screen
 * @param {Standing} standing
 */
function videoRow(screen, standing) {
  const { video } = standing;
  const source = `thumbnail?${new URLSearchParams({ video })}`;
  const onerror = (/** @type {{ target: HTMLElement }} */ event) => event.target.classList.add("unseen");
  const thumbnail = !standing.is_gone && element("img", { loading: "lazy", alt: "", src: source, onerror });
  return element(
    "tr",
    { key: video, "data-video": video },
    element("td", { class: "thumbnail" }, thumbnail),
    element("td", { class: "name" }, video),
    screen.headings.map((heading, column) =>
      element("td", { class: "cell" }, cell(screen, standing, heading, column)),
    ),
    element("td", {}, stateCell(screen, standing)),
    element("td", { class: "buttons" }, !standing.is_gone && buttons(screen, standing)),
  );
}

/**
 * @param {VideosScreen} screen
 * @param {Standing} standing
 * @param {string} heading
 * @param {number} column
 */
function cell(screen, { video, cells }, heading, column) {
  /** @param {ClipboardEvent} event */
  const onpaste = (event) => {
    const text = event.clipboardData?.getData("text").replace(/\r?\n$/, "") ?? "";
    if (!/[\t\n]/.test(text)) return;
    event.preventDefault();
    return screen.setCells(pastedCells(screen, text, video, column));
  };
  return textInput(cells[heading] ?? "", (text) => screen.setCells([[video, heading, text]]), {
    "aria-label": `${heading} of ${video}`,
    list: `values-${column}`,
    onkeydown: goDownOnEnter,
    onpaste,
  });
}

/**
 * @param {VideosScreen} screen
 * @param {string} text lines of cells with tabs between them
 * @param {string} firstVideo
 * @param {number} firstColumn
 * @returns {[string, string, string][]}
 */
function pastedCells(screen, text, firstVideo, firstColumn) {
  const shown = screen.shownVideos.map(({ video }) => video);
  const videos = shown.slice(shown.indexOf(firstVideo));
  const headings = screen.headings.slice(firstColumn);
  const lines = text.split(/\r?\n/).map((line) => line.split("\t"));
  if (lines.length > videos.length || lines.some((texts) => texts.length > headings.length)) {
    throw new Error("What was copied does not fit into the table from this cell on, so nothing is pasted.");
  }
  return lines.flatMap((texts, line) =>
    texts.map(
      (own, column) => /** @type {[string, string, string]} */ ([videos[line], headings[column], own.trim()]),
    ),
  );
}

/** @param {KeyboardEvent} event */
function goDownOnEnter(event) {
  const own = /** @type {HTMLElement} */ (event.target).closest("td");
  const below = own?.parentElement?.nextElementSibling?.children[own.cellIndex]?.querySelector("input");
  if (event.key === "Enter") below?.focus();
}

/**
 * @param {VideosScreen} screen
 * @param {Standing} standing
 */
function stateCell(screen, standing) {
  const state = screen.stateOf(standing);
  const progress = screen.app.activity.progressOf(standing.video);
  const note = progress ? describePhase(progress) : state !== "waiting" && noteOn(standing);
  return element(
    "div",
    { class: "standing" },
    element("span", { class: `state ${state}` }, STATES[state]),
    progress && progressBar(progress.share),
    element("span", { class: "note", title: note }, note),
  );
}

/** @param {Standing} standing */
function noteOn(standing) {
  const notes = standing.notes.map(asSentence);
  if (standing.state === "stopped") return "Tracking it again goes on from where it was.";
  if (standing.state === "failed") return notes.join(" ");
  if (standing.is_gone) notes.unshift("The video is gone, but its result still counts.");
  if (standing.is_reviewed) notes.unshift("Reviewed.");
  if (standing.is_outdated) notes.unshift("The set-up or the model has changed since.");
  if (standing.found_percent !== null) notes.push(`Found ${standing.found_percent.toFixed(1)}% of the time.`);
  return notes.join(" ");
}

/**
 * @param {VideosScreen} screen
 * @param {Standing} standing
 */
function buttons({ app }, { video, results, needs_tracking: needsTracking }) {
  const canTrack = needsTracking && !app.activity.isQueued(video);
  return [
    canTrack && button("Track", () => app.activity.track([video]), { class: "link" }),
    results.length > 0 && button("Review", () => app.go("review", video), { class: "link" }),
    button("Set up", () => app.go("setup", video), { class: "link" }),
  ];
}

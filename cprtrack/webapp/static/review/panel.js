// The side panel of the screen "Review". Each function builds a part of it.

import { describePhase } from "../bars.js";
import { element } from "../dom.js";
import { asSentence } from "../messages.js";
import {
  aside,
  button,
  choice,
  field,
  hint,
  keyList,
  list,
  mainButton,
  menu,
  numberField,
  removeButton,
  row,
  section,
  spacer,
  toggle,
  warning,
} from "../widgets.js";

/** @import { App } from "../app.js" */
/** @import { ReviewScreen } from "./screen.js" */

const KEYS = {
  "N, B": "next episode, and back",
  C: "mark it as checked, and go on",
  "[ ]": "begin and end a stretch here",
  "Shift+drag": "choose one on the timeline",
  "F, S, W": "flip it, swap it, mark it as wrong",
  D: "draw the pose anew",
  L: "keep this frame as a label",
};
/** @type {Record<string, string>} */
const EPISODE_TITLES = {
  identity: "Who is who?",
  heading: "Head or tail?",
  absent: "Not found",
  "low confidence": "Low confidence",
  "least sure": "Least sure",
};
const EDIT_TITLES = {
  flip: "Flipped",
  swap: "Swapped",
  wrong: "Marked as wrong",
  pose: "Placed",
  checked: "Checked",
};

/** @param {ReviewScreen} screen */
export function reviewView(screen) {
  const { app, overview } = screen;
  if (!overview) return viewWithoutResult(app);
  const hasEpisode = screen.episode >= 0;
  const isAllChecked = overview.doubts.every((doubt) => doubt.is_checked);
  return {
    prompt:
      screen.isDrawing && (overview.has_headings ? "Drag from the tail to the head." : "Drag to the animal."),
    panel: [
      element("div", {}, notes(screen)),
      episodesSection(screen, overview),
      frameSection(screen, overview),
      editsSection(screen, overview),
      keyList(KEYS),
    ],
    actions: [
      stretchFields(screen, overview),
      row(
        trackButton(app, "Track again"),
        spacer(),
        isAllChecked
          ? mainButton("Done", () => app.go("videos"))
          : mainButton(hasEpisode ? "Checked, next" : "First episode", () => screen.checkEpisode(), {
              title: "C",
            }),
      ),
    ],
  };
}

/** @param {App} app */
function viewWithoutResult(app) {
  const progress = app.activity.progressOf(app.video);
  let text = "This video has not been tracked yet.";
  if (app.activity.isQueued(app.video))
    text = progress ? `${describePhase(progress)}…` : "It waits for its turn.";
  const failures = app.activity.isQueued(app.video) ? [] : (app.standing?.notes ?? []);
  return {
    panel: section(
      "No poses yet",
      hint(text),
      failures.map((note) => warning(asSentence(note))),
    ),
    actions: row(spacer(), trackButton(app, "Track this video", { class: "main" })),
  };
}

/** @type {(app: App, text: string, properties?: object) => Markup} */
function trackButton({ activity, video }, text, properties) {
  return button(text, () => activity.track([video]), { disabled: activity.isQueued(video), ...properties });
}

/** @param {ReviewScreen} screen */
function notes(screen) {
  const { notes: concerns = [], results = [], is_outdated: isOutdated } = screen.app.standing ?? {};
  const resultMenu = menu(results, screen.corrections?.result ?? "", (result) => screen.openResult(result));
  return [
    isOutdated && warning("The set-up or the model has changed since this video was tracked."),
    concerns.map((concern) => warning(asSentence(concern))),
    screen.behaviourProblem !== "" &&
      warning(`Visits and bouts cannot be shown: ${screen.behaviourProblem}.`),
    results.length > 1 && field("Result", resultMenu),
  ];
}

/** @type {(screen: ReviewScreen, overview: ReviewOverview) => Markup} */
function episodesSection(screen, overview) {
  const { doubts } = overview;
  const items = doubts.map((doubt, index) => {
    const content = [
      element("span", { class: doubt.is_checked ? "tick checked" : "tick" }),
      EPISODE_TITLES[doubt.kind],
      aside([animalsText(doubt, overview), framesText(doubt)]),
    ];
    return choice(index === screen.episode, () => screen.visitEpisode(index), content);
  });
  const checkedCount = doubts.filter((doubt) => doubt.is_checked).length;
  return section(
    ["Episodes, worst first", aside(`${checkedCount} of ${doubts.length} checked`)],
    doubts.length > 0 ? list("doubts", items) : hint("Nothing is doubtful."),
  );
}

/** @type {(screen: ReviewScreen, overview: ReviewOverview) => Markup} */
function frameSection(screen, overview) {
  const pose = screen.poses.at(screen.animal);
  const confidence = pose?.centre ? `, confidence ${pose.confidence.toFixed(2)}` : "";
  const state = pose ? `${pose.status}${confidence}` : "outside the tracked part";
  const who = overview.arenas.length > 1 ? `Animal ${screen.animal}` : "This frame";
  return section(
    [who, element("span", { id: "now", class: "aside" }, state)],
    hint("Drag the animal, or one of its points, to where it should be."),
    row(
      toggle("Draw anew", screen.isDrawing, () => screen.toggleDrawing(), { title: "D", disabled: !pose }),
      button("Keep as a label", () => screen.keepAsLabel(), {
        title: "L",
        disabled: !pose || !overview.has_headings,
      }),
    ),
  );
}

/** @type {(screen: ReviewScreen, overview: ReviewOverview) => Child} */
function stretchFields(screen, overview) {
  const { range, partner } = screen;
  const { viewer } = screen.app;
  const limits = { min: overview.first, max: overview.last, whole: true, ifEmpty: "frame" };
  /** @type {(label: string, action: () => unknown) => Markup} */
  const here = (label, action) => button("Here", action, { "aria-label": label, title: label });
  /** @type {(kind: "flip" | "swap" | "wrong", text: string, key: string) => Markup} */
  const editButton = (kind, text, key) => {
    const obstacle = screen.obstacleTo(kind);
    return button(text, () => screen.addEdit(kind), { title: obstacle || key, disabled: obstacle !== "" });
  };
  const option = (/** @type {number} */ animal) => [String(animal), `${animal} ${overview.arenas[animal]}`];
  const animalMenu = menu([...overview.arenas.keys()].map(option), String(screen.animal), (text) =>
    screen.chooseAnimal(Number(text)),
  );
  const partnerMenu = menu(screen.partners.map(option), String(partner), (text) =>
    Object.assign(screen, { partner: Number(text) }),
  );
  return element(
    "div",
    { class: "stretch" },
    element(
      "h2",
      {},
      "Correct a stretch",
      button("To the end", () => screen.setLast(overview.last), { class: "link" }),
    ),
    row(
      numberField("From", range.first, limits, (frame) => screen.setFirst(frame)),
      here("Begin here", () => screen.setFirst(viewer.frame)),
      numberField("To", range.last, limits, (frame) => screen.setLast(frame)),
      here("End here", () => screen.setLast(viewer.frame)),
    ),
    overview.arenas.length > 1 &&
      row(field("Animal", animalMenu), partner !== undefined && field("Swap with", partnerMenu)),
    row(
      editButton("wrong", "Mark as wrong", "W"),
      overview.has_headings && editButton("flip", "Flip", "F"),
      partner !== undefined && editButton("swap", "Swap", "S"),
    ),
  );
}

/** @type {(screen: ReviewScreen, overview: ReviewOverview) => Markup} */
function editsSection(screen, overview) {
  const items = overview.edits.map((edit, index) => {
    const title = EDIT_TITLES[edit.kind];
    return choice(
      false,
      () => screen.app.viewer.goTo(edit.first),
      [title, aside([animalsText(edit, overview), framesText(edit)])],
      removeButton(`Remove edit ${index + 1}`, () => screen.corrections?.make("review/remove", { index })),
    );
  });
  return section(
    "Edits",
    list("edits", items.toReversed()),
    items.length === 0 &&
      hint("The report and the exports follow your edits. The tracked file never changes."),
  );
}

/** @type {(span: { animals: number[] }, overview: ReviewOverview) => string} */
const animalsText = ({ animals }, { arenas }) => (arenas.length > 1 ? `animal ${animals.join(", ")} · ` : "");

/** @type {(span: { first: number, last: number }) => string} */
const framesText = ({ first, last }) => (first === last ? `frame ${first}` : `${first}–${last}`);

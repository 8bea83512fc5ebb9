// The side panel of the screen "Set up", but for its shapes. Each function builds a part of it.

import { element } from "../dom.js";
import { asSentence } from "../messages.js";
import {
  aside,
  button,
  checkbox,
  counted,
  field,
  fileButton,
  folded,
  hint,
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
import { shapesSection } from "./shapes_panel.js";
import { KINDS, OUTLINE_HELP } from "./tools.js";

/** @import { SetupScreen } from "./screen.js" */

const MAX_ANIMALS = 1000;
const FRAMES_TO_CLICK = 5;
const GOLDEN_SHARE = 0.382; // steps of this share of a video spread out evenly, however many are taken
/** @type {[TableKey, string][]} */
const TABLES = [
  ["epochs", "Epochs"],
  ["plate_map", "Plate map"],
];

/** @param {SetupScreen} screen */
export function setupView(screen) {
  const { app, sketch } = screen;
  const isClicking = sketch.tool === "clicks";
  const track = async () => {
    await app.go("videos");
    if (app.cohort.videos.some((standing) => standing.needs_tracking)) await app.activity.track(null);
  };
  return {
    prompt: promptOf(screen),
    panel: [
      element("div", {}, problemNote(screen) || failureNotes(screen)),
      assaySection(screen),
      shapesSection(screen),
      trialSection(screen),
      cameraSection(screen),
    ],
    actions: [
      detectionsNote(screen),
      isClicking && clicksRow(screen),
      row(
        toggle("Click on the animal", isClicking, () => sketch.chooseTool(isClicking ? null : "clicks")),
        spacer(),
        mainButton("Track all", track),
      ),
    ],
  };
}

/** @param {SetupScreen} screen */
function promptOf({ sketch }) {
  const { tool } = sketch;
  if (tool === "clicks")
    return `Click on each animal, in about ${FRAMES_TO_CLICK} frames. Click a mark to take it back.`;
  if (tool === "template") return sketch.template?.help;
  if (sketch.barWithoutLength) return tool && "Now type the bar's real length, and press Enter.";
  if (tool) return `${KINDS[tool].help} ${OUTLINE_HELP[sketch.kind] ?? ""}`;
  return (
    Boolean(sketch.chosen?.drawn.points.length) && "Drag it to move it, or drag its points to resize it."
  );
}

/** @param {SetupScreen} screen */
function problemNote(screen) {
  const { problem } = screen.overview;
  const keep = button("Keep them as they lie here", () =>
    screen.change("setup/alone", () => ({ is_on: true })),
  );
  return (
    problem !== "" &&
    warning(problem, " Put the shapes and the scale right for this video, and then:", row(keep))
  );
}

/** @param {SetupScreen} screen */
function failureNotes({ app: { standing } }) {
  return (
    standing?.state === "failed" &&
    standing.notes.map((note) => warning("Tracking failed. ", asSentence(note)))
  );
}

/** @param {SetupScreen} screen */
function assaySection(screen) {
  const { overview, sketch } = screen;
  const { recipe, templates, missing_zones: missingZones } = overview;
  const assays = [["", "None"], ...Object.entries(templates).map(([name, { title }]) => [name, title])];
  const isLaying = sketch.tool === "template";
  const layAgain = () => sketch.chooseTool(isLaying ? null : "template");
  const animals = overview.animals === "auto" ? null : overview.animals;
  const animalLimits = { min: 1, max: MAX_ANIMALS, whole: true, ifEmpty: "count them" };
  // A rate is asked for only if the video records none. One that is set stays in view, so it can be removed.
  const showsRate = screen.app.viewer.info.fps === null || recipe.fps !== null;
  const rateLimits = { above: 0, ifEmpty: "unknown" };
  return section(
    "Experiment",
    field(
      "Assay",
      menu(assays, overview.assay ?? "", (assay) => screen.chooseAssay(assay)),
    ),
    sketch.template &&
      (sketch.template.drag
        ? row(toggle("Lay the template", isLaying, layAgain))
        : hint(sketch.template.help)),
    missingZones.length > 0 &&
      !isLaying &&
      warning(`This assay needs zones called ${missingZones.join(" and ")}.`),
    field(
      "Species",
      menu(overview.species, recipe.species, (species) => screen.changeSettings({ species })),
    ),
    numberField(
      overview.own_keys.includes("animals") ? "Animals in this video alone" : "Animals in each arena",
      animals,
      animalLimits,
      (count) => screen.changeSettings({ animals: count ?? "auto" }),
    ),
    showsRate &&
      numberField("Frames per second", recipe.fps, rateLimits, (fps) => screen.changeSettings({ fps })),
    TABLES.map(
      ([key, title]) => Boolean(sketch.template?.tables?.includes(key)) && tableField(screen, key, title),
    ),
  );
}

/**
 * @param {SetupScreen} screen
 * @param {TableKey} key
 * @param {string} title
 */
function tableField(screen, key, title) {
  const isSet = screen.overview.recipe[key] !== null;
  const form = key === "epochs" ? "epoch, start_s, end_s" : "each well's group";
  return row(
    title,
    aside(isSet ? "✓ imported" : form),
    spacer(),
    fileButton("Import", (file) => screen.setTable(key, file)),
    isSet && removeButton(`Remove the ${title.toLowerCase()}`, () => screen.setTable(key, null)),
  );
}

/** @param {SetupScreen} screen */
function trialSection(screen) {
  const { recipe, points } = screen.overview;
  const starts = [
    ["0", "at the first frame"],
    ["auto", "when the animal is in"],
  ];
  if (recipe.start_s !== 0 && recipe.start_s !== "auto")
    starts.push([String(recipe.start_s), `at ${recipe.start_s} s`]);
  const setStart = (/** @type {string} */ text) =>
    screen.changeSettings({ start_s: text === "auto" ? text : Number(text) || null });
  const ownPoints = new Set([...points, recipe.point ?? "centre"]).difference(new Set(["centre", "body"]));
  const pointOptions = [["centre", "its centre"], ["body", "its whole body"], ...ownPoints];
  const lengthLimits = { above: 0, ifEmpty: "to the end" };
  return folded(
    "Trial and measures",
    field("A trial starts", menu(starts, String(recipe.start_s), setStart)),
    numberField("It lasts (s)", recipe.duration_s, lengthLimits, (seconds) =>
      screen.changeSettings({ duration_s: seconds }),
    ),
    numberField("Time bins (s)", recipe.bin_s, { above: 0 }, (seconds) =>
      screen.changeSettings({ bin_s: seconds }),
    ),
    field(
      "In a zone by",
      menu(pointOptions, recipe.point ?? "centre", (point) => screen.changeSettings({ point })),
    ),
    TABLES.map(
      ([key, title]) => !screen.sketch.template?.tables?.includes(key) && tableField(screen, key, title),
    ),
    hint("These, the zones and the scale can be changed after tracking."),
  );
}

/** @param {SetupScreen} screen */
function cameraSection(screen) {
  const setFollowing = (/** @type {boolean} */ isOn) =>
    screen.change("setup/follow", () => ({ is_on: isOn }));
  return folded(
    "Camera",
    checkbox("Shapes follow the camera", screen.overview.follows_camera, setFollowing),
    hint("Each video is then matched to the one on which they were drawn, by its walls and floor."),
  );
}

/** @param {SetupScreen} screen */
function detectionsNote({ detections: { found } }) {
  if (!found) return element("p", { id: "detections", class: "status" }, "Looking for the animal…");
  if (found.doubt || !found.outlines)
    return element("p", { id: "detections", class: "status doubtful" }, found.doubt);
  const count = found.outlines.length;
  const text =
    count > 0
      ? `${counted(count, "detection")} in this frame, shown in blue.`
      : "No animal is found in this frame.";
  return element("p", { id: "detections", class: count > 0 ? "status done" : "status doubtful" }, text);
}

/** @param {SetupScreen} screen */
function clicksRow(screen) {
  const { viewer } = screen.app;
  const clickedFrames = new Set(screen.overview.clicks.map(([frame]) => frame));
  const { frames } = viewer.info;
  return row(
    button("Another frame", () => viewer.goTo((viewer.frame + Math.ceil(GOLDEN_SHARE * frames)) % frames)),
    aside(`${counted(clickedFrames.size, "frame")} clicked`),
    spacer(),
    clickedFrames.size > 0 &&
      button("Clear", () => screen.change("setup/clicks", () => ({ clicks: [] })), { class: "link" }),
  );
}

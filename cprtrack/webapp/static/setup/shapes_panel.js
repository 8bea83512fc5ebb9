// The part of the side panel that has the drawing tools, the list of shapes, and the chosen one's fields.

import { element } from "../dom.js";
import {
  aside,
  button,
  checkbox,
  choice,
  colourDot,
  field,
  hint,
  list,
  menu,
  numberField,
  removeButton,
  row,
  section,
  textInput,
  toggle,
  warning,
} from "../widgets.js";
import { WALL_PERCENT } from "./shapes.js";
import { KINDS, NAMED_KEYS, OUTLINE_HELP, obstacleTo, TOOL_KEYS, ZONE_KEYS } from "./tools.js";

/** @import { SetupScreen } from "./screen.js" */

const MAX_PLATE = { rows: 26, columns: 48 };
const SCALE_DIGITS = 5;
/** @type {Record<string, string[]>} What the numbers of a zone in percent of the arena mean. */
const PERCENT_NAMES = { ring: ["From", "To"], rectangle: ["Left", "Top", "Right", "Bottom"] };

/** @param {SetupScreen} screen */
export function shapesSection(screen) {
  const { overview, sketch } = screen;
  const tools = TOOL_KEYS.map((key) => {
    const obstacle = obstacleTo(key, overview.shapes);
    const isOn = key === sketch.tool;
    const properties = { disabled: obstacle !== "", title: obstacle || KINDS[key].help };
    return toggle(KINDS[key].title, isOn, () => sketch.chooseTool(isOn ? null : key), properties);
  });
  const items = overview.shapes.map((shape) => shapeItem(screen, shape));
  const lacksArena = overview.shapes.some(
    ({ drawn, outlines }) => drawn.kind === "relative" && !outlines.length,
  );
  const scale = overview.px_per_cm && Number(overview.px_per_cm.toPrecision(SCALE_DIGITS));
  const setScale = (/** @type {number | null} */ value) => screen.changeSettings({ px_per_cm: value });
  return section(
    "Shapes",
    element("div", { class: "tools" }, tools),
    element("div", { key: sketch.tool }, toolFields(screen)),
    list("shapes", items),
    lacksArena && !sketch.tool && warning("Zones that are given in percent need an arena, or wells."),
    numberField("Pixels per cm", scale, { above: 0, ifEmpty: "no scale" }, setScale),
    screen.app.cohort.videos.length > 1 && aloneFields(screen),
  );
}

/** @param {SetupScreen} screen */
function toolFields({ sketch }) {
  const { tool, plate, barWithoutLength: bar } = sketch;
  if (bar) {
    const save = (/** @type {number | null} */ length) => sketch.save({ ...bar, length_cm: length });
    return numberField("Length in cm", null, { above: 0 }, save, { id: "bar-length" });
  }
  if (tool === "wells") {
    const find = () => sketch.save({ key: "wells", kind: "plate", points: [], ...plate });
    return [
      plateFields(plate, (changes) => Object.assign(plate, changes)),
      row(button("Find the wells", find)),
    ];
  }
  if (!tool || !Object.hasOwn(KINDS, tool) || KINDS[tool].kind) return null;
  const chooseOutline = (/** @type {string} */ outline) => {
    sketch.outline = outline;
    sketch.chooseTool(tool);
  };
  return field("Outline", menu(Object.keys(OUTLINE_HELP), sketch.outline, chooseOutline));
}

/**
 * @param {{ rows?: number, columns?: number }} plate
 * @param {(changes: object) => unknown} onChange
 */
function plateFields({ rows, columns }, onChange) {
  const limits = { min: 1, whole: true };
  return [
    numberField("Rows", rows, { ...limits, max: MAX_PLATE.rows }, (count) => onChange({ rows: count })),
    numberField("Columns", columns, { ...limits, max: MAX_PLATE.columns }, (count) =>
      onChange({ columns: count }),
    ),
  ];
}

/**
 * @param {SetupScreen} screen
 * @param {Shape} shape
 */
function shapeItem(screen, shape) {
  const { drawn } = shape;
  const { title, colour } = KINDS[drawn.key];
  const isChosen = shape === screen.sketch.chosen;
  const isOwn = screen.overview.own_keys.includes(drawn.key);
  const content = [
    colourDot(colour),
    drawn.name || title,
    aside([detailOf(drawn), isOwn && ", this video's own"]),
  ];
  return choice(
    isChosen,
    () => screen.sketch.choose(isChosen ? undefined : shape),
    content,
    removeButton(`Remove ${drawn.name || title}`, () => screen.remove(shape)),
    isChosen &&
      element("div", { class: "details", key: `${drawn.key} ${shape.index}` }, shapeFields(screen, shape)),
  );
}

/** @param {Drawn} drawn */
function detailOf({ key, kind, name, points, rows, columns, length_cm: lengthCm }) {
  if (kind === "bar") return `${lengthCm} cm`;
  if (kind === "plate") return `${rows} × ${columns}${points.length === 0 ? ", found in each video" : ""}`;
  return name ? KINDS[key].title.toLowerCase() : kind;
}

/**
 * @param {SetupScreen} screen
 * @param {Shape} shape
 */
function shapeFields(screen, shape) {
  const { drawn } = shape;
  const change = (/** @type {Partial<Drawn>} */ changes) => screen.changeShape(shape, changes);
  const zoneKinds = ZONE_KEYS.map((key) => [key, KINDS[key].title]);
  return [
    NAMED_KEYS.includes(drawn.key) &&
      field(
        "Name",
        textInput(drawn.name ?? "", (name) => screen.rename(shape, name)),
      ),
    ZONE_KEYS.includes(drawn.key) &&
      field(
        "Kind",
        menu(zoneKinds, drawn.key, (key) => change({ key })),
      ),
    drawn.kind === "bar" &&
      numberField("Length in cm", drawn.length_cm, { above: 0 }, (cm) => change({ length_cm: cm })),
    drawn.kind === "plate" && plateFields(drawn, change),
    drawn.kind === "relative" && percentFields(drawn, change),
    drawn.kind !== "relative" && !KINDS[drawn.key].kind && hint(KINDS[drawn.key].help),
  ];
}

/**
 * @param {Drawn} drawn
 * @param {(changes: Partial<Drawn>) => unknown} change
 */
function percentFields({ relative_kind: kind = "", percents = [] }, change) {
  const fields = (PERCENT_NAMES[kind] ?? []).map((name, index) => {
    const half = percents.length / 2; // the first half of the numbers are where it begins
    const limits =
      index < half
        ? { min: 0, max: percents[index + half] }
        : { above: percents[index - half], max: WALL_PERCENT };
    return numberField(`${name} (%)`, percents[index], limits, (value) =>
      change({ percents: percents.with(index, value ?? 0) }),
    );
  });
  const measure = kind === "ring" ? "the way from the middle to the wall" : "the arena";
  return [fields, hint(`It moves with the arena, and is given in percent of ${measure}.`)];
}

/** @param {SetupScreen} screen */
function aloneFields(screen) {
  const { own_keys: ownKeys, problem } = screen.overview;
  const setAlone = (/** @type {boolean} */ isAlone) => {
    screen.isAlone = isAlone;
  };
  const share = () => {
    screen.isAlone = false;
    return screen.change("setup/alone", () => ({ is_on: false }));
  };
  return [
    checkbox("Adjust for this video alone", screen.isAlone || problem !== "", setAlone, {
      disabled: problem !== "",
    }),
    ownKeys.length > 0 && button("Use the shared set-up again", share, { class: "link" }),
  ];
}

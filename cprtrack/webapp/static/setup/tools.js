// What can be drawn on the screen "Set up", and how it is painted.

import { midpoint } from "../geometry.js";
import { outlineOf } from "./shapes.js";

/** @import { Pen } from "../pen.js" */

const FLOOR_COLOUR = "#4fd66e";
const HANDLE_COLOUR = "#fff";

/** @type {Record<string, { title: string, colour: string, help: string, kind?: string }>} By the recipe's key. */
export const KINDS = {
  arena: { title: "Arena", colour: FLOOR_COLOUR, help: "Animals are looked for only inside." },
  zones: { title: "Zone", colour: "#ffcf40", help: "The report gives the time in it, and the entries." },
  px_per_cm: {
    title: "Scale bar",
    colour: "#7fe7ff",
    help: "Drag along something whose length you know.",
    kind: "bar",
  },
  holes: { title: "Hole", colour: "#ff6b5e", help: "A part to leave out, such as a feeder." },
  regions: {
    title: "Region",
    colour: FLOOR_COLOUR,
    help: "One of several arenas, each with its own animals.",
  },
  wells: {
    title: "Wells",
    colour: FLOOR_COLOUR,
    help: "Drag from the centre of well A1 to that of the last well, or let them be found.",
    kind: "plate",
  },
  hidden_zones: { title: "Hidden zone", colour: "#c39bff", help: "The animal cannot be seen in it." },
  object_zones: {
    title: "Object",
    colour: "#ff9d4d",
    help: "Time counts while the nose is near it, and faces it.",
  },
};
export const TOOL_KEYS = ["arena", "zones", "px_per_cm", "holes", "regions", "wells"];
export const ZONE_KEYS = ["zones", "hidden_zones", "object_zones"];
export const NAMED_KEYS = ["regions", ...ZONE_KEYS];

/** @type {Record<string, string>} */
export const OUTLINE_HELP = {
  rectangle: "Drag from corner to corner.",
  circle: "Drag from the centre outwards.",
  polygon: "Click each corner, and then the first again.",
};

/**
 * Why a tool cannot be used beside these shapes. It is empty if it can.
 * @type {(key: string, shapes: Shape[]) => string}
 */
export function obstacleTo(key, shapes) {
  const has = (/** @type {string} */ other) => shapes.some(({ drawn }) => drawn.key === other);
  if (key === "arena" && (has("regions") || has("wells"))) return "Remove the regions or the wells first.";
  return (key === "regions" || key === "wells") && has("arena") ? "Remove the arena first." : "";
}

/**
 * Such as "zone 2": the first that no shape has.
 * @type {(key: string, shapes: Shape[]) => string}
 */
export function freeName(key, shapes) {
  const taken = new Set(shapes.map(({ drawn }) => drawn.name));
  for (let number = 1; ; number += 1) {
    const name = `${KINDS[key].title.toLowerCase()} ${number}`;
    if (!taken.has(name)) return name;
  }
}

/**
 * @param {Pen} pen
 * @param {Drawn} drawn
 * @param {Shape["outlines"] | null} savedOutlines null while it is being dragged
 * @param {boolean} isChosen
 */
export function paint(pen, drawn, savedOutlines, isChosen) {
  const { key, kind, points } = drawn;
  const { colour } = KINDS[key];
  const isLine = kind === "bar" || kind === "plate";
  const outlines = savedOutlines ?? (isLine ? [] : [{ name: drawn.name ?? "", corners: outlineOf(drawn) }]);
  const isFilled = key === "holes" || (isChosen && outlines.length === 1 && key !== "arena");
  for (const { corners } of outlines) {
    pen.line(corners, colour, {
      closed: true,
      dashed: ZONE_KEYS.includes(key) && !isChosen,
      filled: isFilled,
    });
  }
  // A zone is named once, though it may be in every well.
  for (const { name, corners } of key === "wells" ? outlines : outlines.slice(0, 1)) {
    pen.text(name, bottomLeftOf(corners), colour);
  }
  if (kind === "bar" || (isLine && !savedOutlines)) pen.line(points, colour);
  if (kind === "bar")
    pen.text(drawn.length_cm ? `${drawn.length_cm} cm` : "", midpoint(points[0], points[1]), colour);
  if (isChosen || kind === "bar") {
    for (const point of points) pen.dot(point, isChosen ? HANDLE_COLOUR : colour);
  }
}

/** @param {Place[]} corners */
function bottomLeftOf(corners) {
  const downAndLeft = (/** @type {Place} */ [x, y]) => y - x;
  return corners.reduce((best, corner) => (downAndLeft(corner) > downAndLeft(best) ? corner : best));
}

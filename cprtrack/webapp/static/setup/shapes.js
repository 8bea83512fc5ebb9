// The geometry of shapes: making them from a drag, finding them under the pointer, and reshaping them.

import {
  alongLine,
  area,
  distance,
  distanceToLine,
  isInside,
  moveBy,
  shareAlong,
  shifted,
} from "../geometry.js";

const CIRCLE_CORNERS = 64;
const RECTANGLE_CORNERS = 4;
export const WALL_PERCENT = 100;
const FLOOR_KEYS = ["arena", "regions", "wells"];

/**
 * The points of a shape of this kind that is dragged out from one place to another.
 * @type {(kind: string, start: Place, end: Place) => Place[]}
 */
export function pointsBetween(kind, start, end) {
  if (kind !== "rectangle") return [start, end];
  return [start, [end[0], start[1]], end, [start[0], end[1]]];
}

/**
 * A template's shapes where a drag lays them (see templates.toml).
 * @type {(template: Template, start: Place, end: Place) => Drawn[]}
 */
export function laidOut({ drag, shapes = [] }, start, end) {
  const [left, right] = [start[0], end[0]].toSorted((first, second) => first - second);
  const [top, bottom] = [start[1], end[1]].toSorted((first, second) => first - second);
  /** @type {(point: Place) => Place} */
  const place = ([across, down]) => {
    if (drag === "outwards") return alongLine(start, end, [across, down]);
    return [left + across * (right - left), top + down * (bottom - top)];
  };
  return shapes.map((shape) => ({ ...shape, points: shape.points.map(place) }));
}

/**
 * With one of its points moved. A rectangle keeps its right angles, and a circle's centre takes its edge along.
 * @type {(drawn: Drawn, index: number, place: Place) => Place[]}
 */
export function withPointAt({ kind, points }, index, place) {
  if (kind === "circle" && index === 0) return points.map((point) => shifted(point, points[0], place));
  if (kind !== "rectangle") return points.with(index, place);
  const opposite = points[(index + 2) % RECTANGLE_CORNERS];
  return points.map((corner, other) => {
    if (other === index) return place;
    return corner === opposite
      ? corner
      : alongLine(opposite, corner, [shareAlong(place, opposite, corner), 0]);
  });
}

/** @type {(drawn: Drawn) => Place[]} */
export function outlineOf({ kind, points }) {
  if (kind !== "circle") return points;
  const [centre, edge] = points;
  const angleOf = (/** @type {number} */ corner) => (2 * Math.PI * corner) / CIRCLE_CORNERS;
  return Array.from({ length: CIRCLE_CORNERS }, (_, corner) =>
    moveBy(centre, distance(centre, edge), angleOf(corner)),
  );
}

/** @type {(drawn: Drawn) => boolean} */
export const isFloor = ({ key }) => FLOOR_KEYS.includes(key);

/**
 * Whether a place is near a line of the shape.
 * @type {(shape: Shape, place: Place, reach: number) => boolean}
 */
export function isOnEdge({ drawn }, place, reach) {
  const outline = outlineOf(drawn);
  return outline.length > 0 && distanceToLine(place, [...outline, outline[0]]) < reach;
}

/** @type {(shape: Shape, place: Place) => boolean} */
export function holds({ outlines }, place) {
  return outlines.filter(({ corners }) => isInside(place, corners)).length % 2 === 1; // a ring has two
}

/**
 * The shape whose edge is there, or else the smallest that holds the place.
 * @type {(shapes: Shape[], place: Place, reach: number) => Shape | undefined}
 */
export function shapeAt(shapes, place, reach) {
  const areaOf = (/** @type {Shape} */ shape) => area(shape.outlines[0]?.corners ?? []);
  const smallestFirst = shapes.toSorted((first, second) => areaOf(first) - areaOf(second));
  return (
    smallestFirst.find((shape) => isOnEdge(shape, place, reach)) ??
    smallestFirst.find((shape) => holds(shape, place))
  );
}

/**
 * The edge of a ring that is near a place, if it is not the arena's wall. `index` is its place in `percents`.
 * @type {(shape: Shape, place: Place, reach: number) => { corners: Place[], index: number } | null}
 */
export function ringEdgeAt({ drawn, outlines }, place, reach) {
  if (drawn.relative_kind !== "ring") return null;
  const [inner, outer] = drawn.percents ?? [];
  const near = outlines.findIndex(({ corners }) => distanceToLine(place, [...corners, corners[0]]) < reach);
  const isInner = inner > 0 && near % 2 === 1; // each arena has its outer edge, and then any inner one
  if (near < 0 || (!isInner && outer === WALL_PERCENT)) return null;
  return { corners: outlines[near].corners, index: isInner ? 0 : 1 };
}

/** @type {(corners: Place[]) => Place} */
export function middleOf(corners) {
  const mean = (/** @type {number} */ axis) =>
    corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length;
  return [mean(0), mean(1)];
}

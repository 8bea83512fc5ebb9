// Arithmetic on places in the frame.

/** @type {(first: Place, second: Place) => number} */
export const distance = ([x1, y1], [x2, y2]) => Math.hypot(x1 - x2, y1 - y2);

/** @type {(first: Place, second: Place) => Place} */
export const midpoint = ([x1, y1], [x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];

/** @type {(from: Place, to: Place) => number} In radians, from +x towards +y. */
export const direction = ([fromX, fromY], [toX, toY]) => Math.atan2(toY - fromY, toX - fromX);

/** @type {(place: Place, length: number, angle: number) => Place} */
export const moveBy = ([x, y], length, angle) => [x + length * Math.cos(angle), y + length * Math.sin(angle)];

/** @type {(place: Place, from: Place, to: Place) => Place} Moved as far as from one place to another. */
export const shifted = ([x, y], [fromX, fromY], [toX, toY]) => [x + toX - fromX, y + toY - fromY];

/** @type {(value: number, lowest: number, highest: number) => number} */
export const clamp = (value, lowest, highest) => Math.max(lowest, Math.min(value, highest));

/**
 * The place so far `forward` along a line and so far `aside`, both in lengths of that line.
 * @type {(start: Place, end: Place, forwardAndAside: Place) => Place}
 */
export const alongLine = ([startX, startY], [endX, endY], [forward, aside]) => [
  startX + forward * (endX - startX) - aside * (endY - startY),
  startY + forward * (endY - startY) + aside * (endX - startX),
];

/**
 * How far forward a place lies along a line, from 0 at its start to 1 at its end.
 * @type {(place: Place, start: Place, end: Place) => number}
 */
export function shareAlong([x, y], [startX, startY], [endX, endY]) {
  const [alongX, alongY] = [endX - startX, endY - startY];
  return ((x - startX) * alongX + (y - startY) * alongY) / (alongX ** 2 + alongY ** 2 || 1);
}

/**
 * To the nearest place on a line through these corners.
 * @type {(place: Place, corners: Place[]) => number}
 */
export function distanceToLine(place, corners) {
  const distances = corners.slice(1).map((end, index) => {
    const start = corners[index];
    const share = clamp(shareAlong(place, start, end), 0, 1);
    return distance(place, alongLine(start, end, [share, 0]));
  });
  return Math.min(...distances);
}

/**
 * A place is inside if a ray from it to the right crosses an odd number of edges.
 * @type {(place: Place, corners: Place[]) => boolean}
 */
export function isInside([x, y], corners) {
  const crossed = corners.filter(([x1, y1], index) => {
    const [x2, y2] = corners[(index + 1) % corners.length];
    return y1 > y !== y2 > y && x < x1 + ((x2 - x1) * (y - y1)) / (y2 - y1);
  });
  return crossed.length % 2 === 1;
}

/** @type {(corners: Place[]) => number} */
export function area(corners) {
  const crossProducts = corners.map(([x1, y1], index) => {
    const [x2, y2] = corners[(index + 1) % corners.length];
    return x1 * y2 - x2 * y1;
  });
  return Math.abs(crossProducts.reduce((sum, term) => sum + term, 0)) / 2;
}

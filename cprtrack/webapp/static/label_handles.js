// A pose as points to drag: the ends of its parts from head to tail, then one on its side (see handles.py).

import { distance, midpoint } from "./geometry.js";

// How far from the midline a new pose's side handle starts, in body lengths.
const ELLIPSE_HALF_WIDTH = 0.2;
const THREE_PART_HALF_WIDTH = 0.08;

// The handles of a straight body.
export function handlesBetween([tailX, tailY], [headX, headY], handleCount) {
  const alongX = headX - tailX;
  const alongY = headY - tailY;
  // Both distances are from the tail, in body lengths.
  const placeAt = (forward, aside) => [
    tailX + forward * alongX - aside * alongY,
    tailY + forward * alongY + aside * alongX,
  ];
  const jointCount = handleCount - 1;
  const partCount = jointCount - 1;
  const joints = Array.from({ length: jointCount }, (_, joint) => placeAt(1 - joint / partCount, 0));
  const halfWidth = partCount === 1 ? ELLIPSE_HALF_WIDTH : THREE_PART_HALF_WIDTH;
  return [...joints, placeAt(0.5, halfWidth)];
}

export function bodyOf(handles) {
  const midline = handles.slice(0, -1);
  const side = handles.at(-1);
  const centre = midpoint(midline.at(0), midline.at(-1));
  return { midline, width: 2 * distance(side, centre) };
}

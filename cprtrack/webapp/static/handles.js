// A pose as points to drag: the ends of its parts from head to tail, then one on its side (see handles.py).

import { alongLine, distance, midpoint } from "./geometry.js";

// How far from the midline a new pose's side handle starts, in body lengths.
const ELLIPSE_HALF_WIDTH = 0.2;
const THREE_PART_HALF_WIDTH = 0.08;

/**
 * The handles of a straight body.
 * @param {Place} tail
 * @param {Place} head
 * @param {number} handleCount
 */
export function handlesBetween(tail, head, handleCount) {
  const jointCount = handleCount - 1;
  const partCount = jointCount - 1;
  const joints = Array.from({ length: jointCount }, (_, joint) =>
    alongLine(tail, head, [1 - joint / partCount, 0]),
  );
  const halfWidth = partCount === 1 ? ELLIPSE_HALF_WIDTH : THREE_PART_HALF_WIDTH;
  return [...joints, alongLine(tail, head, [0.5, halfWidth])];
}

/** @param {Place[]} handles */
export function bodyOf(handles) {
  const midline = handles.slice(0, -1);
  const side = handles[handles.length - 1];
  const centre = midpoint(midline[0], midline[midline.length - 1]);
  return { midline, width: 2 * distance(side, centre) };
}

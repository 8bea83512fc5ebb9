// A frame's poses on the canvas: painting them, and dragging one right.

import { distance, distanceToLine, shifted } from "../geometry.js";
import { bodyOf, handlesBetween } from "../handles.js";
import { colourOf } from "../pen.js";
import { LOW_CONFIDENCE } from "./timeline.js";

/** @import { Pen } from "../pen.js" */
/** @typedef {{ pose: Pose, move: (place: Place) => void, movesKeypoint?: boolean }} Grip */

// These are in pixels of the screen.
const POINT_RADIUS_PX = 3.5;
const RING_RADIUS_PX = 9; // around an animal that has only a position
const REACH_PX = 9;
const HANDLE_COLOUR = "#fff";

/**
 * Whether a pose is dragged by its own handles. Otherwise its keypoints decide where it lies.
 * @type {(pose: Pose, overview: ReviewOverview) => boolean}
 */
const showsHandles = (pose, overview) => overview.points_follow_pose || !pose.points.some(Boolean);

/**
 * @param {Pen} pen
 * @param {Pose} pose
 * @param {ReviewOverview} overview
 * @param {boolean} isChosen
 */
export function paintPose(pen, pose, overview, isChosen) {
  const { animal, status, centre, handles, points } = pose;
  if (!centre) return;
  const colour = colourOf(animal);
  const dashed = status === "predicted";
  const body = handles && bodyOf(handles);
  if (body) pen.body(body.midline, body.width, colour, { dashed });
  else pen.circle(centre, RING_RADIUS_PX * pen.screenPixel, colour, { dashed });
  if (showsHandles(pose, overview)) {
    for (const handle of isChosen ? (handles ?? []) : [])
      pen.dot(handle, HANDLE_COLOUR, { radius: POINT_RADIUS_PX });
  } else {
    for (const [index, point] of points.entries()) {
      if (point)
        pen.dot(point.place, colourOf(index), {
          radius: POINT_RADIUS_PX,
          hollow: point.confidence < LOW_CONFIDENCE,
        });
    }
  }
  if (overview.arenas.length > 1)
    pen.text(String(animal), body?.midline.at(-1) ?? centre, isChosen ? HANDLE_COLOUR : colour);
}

/**
 * What a press takes hold of: the nearest point or handle, or else a whole body. Moving it changes the pose.
 * @param {Pose[]} poses
 * @param {ReviewOverview} overview
 * @param {Place} start
 * @param {number} screenPixel its size in the frame
 * @returns {Grip | undefined}
 */
export function gripAt(poses, overview, start, screenPixel) {
  const reach = REACH_PX * screenPixel;
  const [nearest] = poses
    .flatMap((pose) => pointGrips(pose, overview))
    .toSorted((first, second) => distance(first.place, start) - distance(second.place, start));
  if (nearest && distance(nearest.place, start) < reach) return nearest;
  const pose = poses.find((one) => isOnBody(one, start, reach));
  return pose && wholeGrip(pose, start);
}

/**
 * @param {Pose} pose
 * @param {ReviewOverview} overview
 * @returns {(Grip & { place: Place })[]}
 */
function pointGrips(pose, overview) {
  const { handles } = pose;
  if (showsHandles(pose, overview)) {
    return (handles ?? []).map((place, index) => ({
      pose,
      place,
      move: (to) => handles?.splice(index, 1, to),
    }));
  }
  return pose.points
    .filter((point) => point !== null)
    .map((point) => ({
      pose,
      place: point.place,
      move: (to) => Object.assign(point, { place: to }),
      movesKeypoint: true,
    }));
}

/** @type {(pose: Pose, place: Place, reach: number) => boolean} */
function isOnBody({ centre, handles }, place, reach) {
  if (!handles) return centre !== null && distance(centre, place) < reach;
  const { midline, width } = bodyOf(handles);
  return distanceToLine(place, midline) < Math.max(reach, width / 2);
}

/** @type {(pose: Pose, start: Place) => Grip} */
function wholeGrip(pose, start) {
  const { centre, handles, points } = structuredClone(pose);
  return {
    pose,
    move: (to) => {
      const moved = (/** @type {Place} */ place) => shifted(place, start, to);
      pose.centre = centre && moved(centre);
      pose.handles = handles?.map(moved) ?? null;
      pose.points = points.map((point) => point && { ...point, place: moved(point.place) });
    },
  };
}

/**
 * For drawing a pose anew, from its tail to its head.
 * @type {(pose: Pose, overview: ReviewOverview, tail: Place) => Grip}
 */
export function gripForDrawing(pose, overview, tail) {
  return {
    pose,
    move: (head) => {
      pose.centre = head;
      pose.handles = overview.has_headings ? handlesBetween(tail, head, overview.handle_count) : null;
      pose.points = [];
    },
  };
}

// Drawing in the frame's pixels, with lines and text that keep their size on the screen.

import { direction, distance, midpoint, moveBy } from "./geometry.js";

// Steps of the golden angle keep hues far apart, however many are used.
const FIRST_HUE_DEG = 119;
const HUE_STEP_DEG = 137.5;
const FULL_TURN_DEG = 360;

// These sizes are in pixels of the screen. A dark edge keeps lines and text visible on any background.
const LINE_WIDTH_PX = 1.6;
const LINE_EDGE_WIDTH_PX = 3.2;
const DASH_AND_GAP_PX = [5, 4];
const DOT_RADIUS_PX = 4;
const TEXT_EDGE_WIDTH_PX = 3;
/** @type {Place} */
const TEXT_OFFSET_PX = [8, -7];

const LINE_EDGE_COLOUR = "#0008";
const TEXT_EDGE_COLOUR = "#000c";
const FONT = "600 13px system-ui";
const FILL_OPACITY = 0.25;
const ARROWHEAD_BODY_LENGTHS = 0.14;
const ARROWHEAD_ANGLE_RAD = 2.6; // between the heading and each side of the arrowhead

/**
 * The colour of an animal or a point, by its number.
 * @param {number} index
 */
export function colourOf(index) {
  const hue = (FIRST_HUE_DEG + HUE_STEP_DEG * index) % FULL_TURN_DEG;
  return `hsl(${hue} 95% 64%)`;
}

export class Pen {
  /**
   * `scale` is the number of screen pixels in one pixel of the frame.
   * @param {CanvasRenderingContext2D} context
   * @param {number} scale
   */
  constructor(context, scale) {
    this.context = context;
    this.screenPixel = 1 / scale; // its size in the frame
  }

  /**
   * @param {Place[]} places
   * @param {string} colour
   */
  line(places, colour, { closed = false, dashed = false, filled = false } = {}) {
    const { context } = this;
    context.beginPath();
    for (const [x, y] of places) context.lineTo(x, y);
    if (closed) context.closePath();
    if (filled) {
      context.fillStyle = colour;
      context.globalAlpha = FILL_OPACITY;
      context.fill();
      context.globalAlpha = 1;
    }
    this.#stroke(colour, dashed);
  }

  /**
   * The radius is in pixels of the frame.
   * @param {Place} centre
   * @param {number} radius
   * @param {string} colour
   */
  circle([x, y], radius, colour, { dashed = false } = {}) {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    this.#stroke(colour, dashed);
  }

  /**
   * The radius is in pixels of the screen.
   * @param {Place} place
   * @param {string} colour
   */
  dot(place, colour, { radius = DOT_RADIUS_PX, hollow = false } = {}) {
    this.circle(place, radius * this.screenPixel, colour);
    if (hollow) return;
    this.context.fillStyle = colour;
    this.context.fill();
  }

  /**
   * @param {string} words
   * @param {Place} place
   * @param {string} colour
   */
  text(words, [x, y], colour) {
    const { context } = this;
    context.save();
    context.translate(x, y);
    context.scale(this.screenPixel, this.screenPixel);
    context.setLineDash([]);
    context.font = FONT;
    context.lineWidth = TEXT_EDGE_WIDTH_PX;
    context.strokeStyle = TEXT_EDGE_COLOUR;
    context.fillStyle = colour;
    context.strokeText(words, ...TEXT_OFFSET_PX);
    context.fillText(words, ...TEXT_OFFSET_PX);
    context.restore();
  }

  /**
   * A midline from head to tail, with an arrowhead. A body of one part also gets its ellipse.
   * @param {Place[]} midline
   * @param {number} width
   * @param {string} colour
   */
  body(midline, width, colour, { dashed = false } = {}) {
    const [head, behindHead] = midline;
    const partCount = midline.length - 1;
    const heading = direction(behindHead, head);
    const length = distance(head, behindHead) * partCount;
    const arrowheadEnd = (/** @type {number} */ turn) =>
      moveBy(head, ARROWHEAD_BODY_LENGTHS * length, heading + turn);
    this.line(midline, colour, { dashed });
    this.line([arrowheadEnd(ARROWHEAD_ANGLE_RAD), head, arrowheadEnd(-ARROWHEAD_ANGLE_RAD)], colour);
    if (partCount === 1) {
      const centre = midpoint(head, behindHead);
      this.context.beginPath();
      this.context.ellipse(...centre, length / 2, width / 2, heading, 0, 2 * Math.PI);
      this.#stroke(colour, dashed);
    }
  }

  /**
   * @param {string} colour
   * @param {boolean} dashed
   */
  #stroke(colour, dashed) {
    const dashes = dashed ? DASH_AND_GAP_PX : [];
    this.context.setLineDash(dashes.map((lengthPx) => lengthPx * this.screenPixel));
    this.context.lineJoin = "round";
    this.#strokeOnce(LINE_EDGE_COLOUR, LINE_EDGE_WIDTH_PX);
    this.#strokeOnce(colour, LINE_WIDTH_PX);
  }

  /**
   * @param {string} colour
   * @param {number} widthPx
   */
  #strokeOnce(colour, widthPx) {
    this.context.strokeStyle = colour;
    this.context.lineWidth = widthPx * this.screenPixel;
    this.context.stroke();
  }
}

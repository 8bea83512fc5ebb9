// Which part of the frame the canvas shows, and how large: zoom and pan.

import { clamp } from "./geometry.js";

const FITTED_SHARE = 0.98; // of the canvas, which a fitted frame fills
const MIN_SCALE = 0.02;
const MAX_SCALE = 60;

export class View {
  scale = 1; // screen pixels in one pixel of the frame
  /** @type {Place} */
  centre = [0, 0]; // the place in the frame that is at the middle of the canvas
  isFitted = true; // until the user zooms or pans

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
  }

  /**
   * Show the whole of a frame of this size.
   * @param {{ width: number, height: number }} size
   */
  fit({ width, height }) {
    this.scale = FITTED_SHARE * Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height);
    this.centre = [(width - 1) / 2, (height - 1) / 2];
    this.isFitted = true;
  }

  /**
   * The given place stays where it is on the screen.
   * @param {number} factor
   * @param {Place} place
   */
  zoom(factor, [fixedX, fixedY]) {
    const newScale = clamp(this.scale * factor, MIN_SCALE, MAX_SCALE);
    const shrinkage = this.scale / newScale;
    const [x, y] = this.centre;
    this.centre = [fixedX + (x - fixedX) * shrinkage, fixedY + (y - fixedY) * shrinkage];
    this.scale = newScale;
    this.isFitted = false;
  }

  /**
   * Move the frame, so that the first place appears where the second does now.
   * @param {Place} from
   * @param {Place} to
   */
  pan([fromX, fromY], [toX, toY]) {
    const [x, y] = this.centre;
    this.centre = [x + fromX - toX, y + fromY - toY];
    this.isFitted = false;
  }

  /**
   * The place in the frame at which a pointer's event happened.
   * @param {MouseEvent} event
   * @returns {Place}
   */
  placeOf(event) {
    const box = this.canvas.getBoundingClientRect();
    const rightOfMiddle = event.clientX - box.left - box.width / 2;
    const belowMiddle = event.clientY - box.top - box.height / 2;
    const [x, y] = this.centre;
    return [x + rightOfMiddle / this.scale, y + belowMiddle / this.scale];
  }

  // Clear the canvas, and return a context that draws in the frame's pixels.
  clearedContext() {
    const { canvas } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const deviceScale = this.scale * devicePixelRatio;
    const [x, y] = this.centre;
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.translate(canvas.width / 2 - deviceScale * x, canvas.height / 2 - deviceScale * y);
    context.scale(deviceScale, deviceScale);
    return context;
  }
}

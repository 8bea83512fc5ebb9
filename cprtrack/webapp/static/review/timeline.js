// The strip below the frame: one arena's confidence, episodes and edits, and one animal's visits and bouts.

import { act } from "../actions.js";
import { byId } from "../dom.js";
import { clamp } from "../geometry.js";

/** @import { ReviewScreen } from "./screen.js" */

export const LOW_CONFIDENCE = 0.5; // below this, a column is red and a point is drawn hollow
const HIGH_CONFIDENCE = 0.9; // from this on, a column is green

// These are in pixels of the screen.
const TITLE_WIDTH_PX = 116;
const CONFIDENCE_HEIGHT_PX = 24;
const LANE_HEIGHT_PX = 13;
const LANE_GAP_PX = 2;
const MIN_MARK_WIDTH_PX = 2;

const FONT = "11px system-ui";
const COLOURS = {
  title: "#566171",
  lane: "#eef1f5",
  behindLow: "#f6cdc9",
  low: "#d1453b",
  medium: "#e8b33c",
  high: "#8fcf9f",
  episode: "#8a4fd3",
  checked: "#c9ced6",
  edit: "#1f66d0",
  wrong: "#d1453b",
  visit: "#e0a21b",
  bout: "#2a9d9a",
  range: "#1f66d030",
  shownFrame: "#1c2430",
};

/** @typedef {{ title: string, marks: { first: number, last: number, colour: string }[] }} Band */

export class Timeline {
  #canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
  #context = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));

  /**
   * Pressing or dragging seeks. With Shift, it chooses a range.
   * @param {ReviewScreen} screen
   */
  constructor(screen) {
    this.screen = screen;
    let pressedFrame = 0;
    const seek = (/** @type {PointerEvent} */ event) => {
      const frame = this.#frameAt(event);
      if (event.shiftKey) screen.setRange(Math.min(pressedFrame, frame), Math.max(pressedFrame, frame));
      return screen.app.viewer.goTo(frame);
    };
    this.#canvas.onpointerdown = (event) => {
      this.#canvas.setPointerCapture(event.pointerId);
      pressedFrame = this.#frameAt(event);
      act(() => seek(event));
    };
    this.#canvas.onpointermove = (event) =>
      this.#canvas.hasPointerCapture(event.pointerId) && act(() => seek(event));
  }

  /** @param {PointerEvent} event */
  #frameAt(event) {
    const frame = Math.floor((event.offsetX - TITLE_WIDTH_PX) / this.#pixelsPerFrame);
    return clamp(frame, 0, this.screen.app.viewer.lastFrame);
  }

  get #pixelsPerFrame() {
    return (this.#canvas.clientWidth - TITLE_WIDTH_PX) / this.screen.app.viewer.info.frames;
  }

  /** @param {ReviewOverview} overview */
  draw(overview) {
    const { range, app } = this.screen;
    const bands = this.#bands(overview);
    const height = CONFIDENCE_HEIGHT_PX + bands.length * (LANE_HEIGHT_PX + LANE_GAP_PX);
    this.#clear(height);
    this.#drawConfidence(overview);
    for (const [index, { title, marks }] of bands.entries()) {
      const top = CONFIDENCE_HEIGHT_PX + LANE_GAP_PX + index * (LANE_HEIGHT_PX + LANE_GAP_PX);
      this.#title(title, top + LANE_HEIGHT_PX / 2);
      this.#fill(0, app.viewer.info.frames, top, LANE_HEIGHT_PX, COLOURS.lane);
      for (const { first, last, colour } of marks) this.#fill(first, last + 1, top, LANE_HEIGHT_PX, colour);
    }
    if (range.first !== null)
      this.#fill(range.first, (range.last ?? range.first) + 1, 0, height, COLOURS.range);
    const middleOfFrame = app.viewer.frame + 0.5;
    this.#fill(middleOfFrame, middleOfFrame, 0, height, COLOURS.shownFrame);
    this.#canvas.ariaLabel = `Timeline: confidence, ${bands.map(({ title }) => title).join(", ")}`;
  }

  /**
   * @param {ReviewOverview} overview
   * @returns {Band[]}
   */
  #bands({ doubts, edits, arenas }) {
    /** @type {(span: { animals: number[] }) => boolean} */
    const isOfArena = ({ animals }) => arenas[animals[0]] === arenas[this.screen.animal];
    const { visits, bouts } = this.screen.behaviour;
    /** @type {(lane: Lane, prefix: string, colour: string) => Band} */
    const bandOf = ([name, spans], prefix, colour) => ({
      title: prefix + name,
      marks: spans.map(([first, last]) => ({ first, last, colour })),
    });
    const episodes = doubts.filter(isOfArena).map((doubt) => ({
      ...doubt,
      colour: doubt.is_checked ? COLOURS.checked : COLOURS.episode,
    }));
    const changes = edits
      .filter((edit) => isOfArena(edit) && edit.kind !== "checked")
      .map((edit) => ({ ...edit, colour: edit.kind === "wrong" ? COLOURS.wrong : COLOURS.edit }));
    return [
      { title: "episodes", marks: episodes },
      { title: "edits", marks: changes },
      ...visits.map((lane) => bandOf(lane, "in ", COLOURS.visit)),
      ...bouts.map(([name, spans]) => bandOf([name.replaceAll("_", " "), spans], "", COLOURS.bout)),
    ];
  }

  /** @param {number} height */
  #clear(height) {
    const canvas = this.#canvas;
    canvas.style.height = `${height}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.#context.scale(devicePixelRatio, devicePixelRatio);
  }

  /** @param {ReviewOverview} overview */
  #drawConfidence({ first, last, arenas, timelines }) {
    const timeline = timelines[arenas[this.screen.animal]];
    const framesPerColumn = (last + 1 - first) / timeline.length;
    this.#title("confidence", CONFIDENCE_HEIGHT_PX / 2);
    this.#fill(first, last + 1, 0, CONFIDENCE_HEIGHT_PX, COLOURS.lane);
    // The worst columns are painted last, so that their neighbours do not cover them.
    const columns = [...timeline.entries()].toSorted(([, one], [, other]) => other - one);
    for (const [column, confidence] of columns) {
      const start = first + column * framesPerColumn;
      const end = start + framesPerColumn;
      const height = CONFIDENCE_HEIGHT_PX * confidence;
      this.#fill(
        start,
        end,
        0,
        CONFIDENCE_HEIGHT_PX,
        confidence < LOW_CONFIDENCE ? COLOURS.behindLow : COLOURS.lane,
      );
      this.#fill(start, end, CONFIDENCE_HEIGHT_PX - height, height, colourOfConfidence(confidence));
    }
  }

  /** @type {(text: string, middle: number) => void} */
  #title(text, middle) {
    Object.assign(this.#context, { font: FONT, textBaseline: "middle", fillStyle: COLOURS.title });
    this.#context.fillText(text, 0, middle, TITLE_WIDTH_PX - LANE_HEIGHT_PX / 2);
  }

  /** @type {(startFrame: number, endFrame: number, top: number, height: number, colour: string) => void} */
  #fill(startFrame, endFrame, top, height, colour) {
    const pixelsPerFrame = this.#pixelsPerFrame;
    // Whole pixels leave no seams between neighbours.
    const left = Math.round(startFrame * pixelsPerFrame);
    const width = Math.max(Math.round(endFrame * pixelsPerFrame) - left, MIN_MARK_WIDTH_PX);
    this.#context.fillStyle = colour;
    this.#context.fillRect(TITLE_WIDTH_PX + left, top, width, height);
  }
}

/** @param {number} confidence */
function colourOfConfidence(confidence) {
  if (confidence < LOW_CONFIDENCE) return COLOURS.low;
  if (confidence < HIGH_CONFIDENCE) return COLOURS.medium;
  return COLOURS.high;
}

// The strip below the frame: confidence over time, doubtful episodes, the chosen range and the frame shown.

import { byId } from "./dom.js";

export const LOW_CONFIDENCE = 0.5; // below this, a column is red and a point is drawn hollow
const HIGH_CONFIDENCE = 0.9; // from this on, a column is green

// The horizontal bands of the canvas, in its pixels.
const WHOLE_HEIGHT = { top: 0, height: 44 };
const EPISODE_BAND = { top: 0, height: 5 };
const CONFIDENCE_BAND = { top: 7, height: 32 };
const RANGE_BAND = { top: 41, height: 3 };

const MIN_MARK_WIDTH_PX = 2;
const COLUMN_OVERLAP = 0.05; // of a column's width, so that no seams show between columns
const COLOURS = {
  background: "#fff",
  behindLow: "#f6cdc9",
  behindOthers: "#eef1f5",
  low: "#d1453b",
  medium: "#e8b33c",
  high: "#8fcf9f",
  episode: "#8a4fd3",
  range: "#1761c7",
  shownFrame: "#1c2430",
};

export class Timeline {
  #canvas = byId("timeline");
  #context = this.#canvas.getContext("2d");

  // Pressing or dragging on the timeline seeks.
  constructor(viewer) {
    this.viewer = viewer;
    const seek = (event) => {
      if (!event.buttons) return;
      const share = event.offsetX / this.#canvas.clientWidth;
      viewer.goTo(share * viewer.info.frames - 0.5);
    };
    this.#canvas.onpointerdown = seek;
    this.#canvas.onpointermove = seek;
  }

  // `overview` is from review.overview. Without one, the timeline is hidden.
  draw(overview, range) {
    this.#canvas.hidden = !overview;
    if (!overview) return;
    this.#fill(0, this.viewer.info.frames, WHOLE_HEIGHT, COLOURS.background);
    this.#drawConfidence(overview);
    for (const doubt of overview.doubts)
      this.#fill(doubt.first, doubt.last + 1, EPISODE_BAND, COLOURS.episode);
    this.#fill(range.first, range.last + 1, RANGE_BAND, COLOURS.range);
    const middleOfFrame = this.viewer.frame + 0.5;
    this.#fill(middleOfFrame, middleOfFrame, WHOLE_HEIGHT, COLOURS.shownFrame);
  }

  #drawConfidence({ first, last, timeline }) {
    const framesPerColumn = (last + 1 - first) / timeline.length;
    const bottom = CONFIDENCE_BAND.top + CONFIDENCE_BAND.height;
    for (const [column, confidence] of timeline.entries()) {
      const start = first + column * framesPerColumn;
      const end = first + (column + 1 + COLUMN_OVERLAP) * framesPerColumn;
      const height = CONFIDENCE_BAND.height * confidence;
      const behind = confidence < LOW_CONFIDENCE ? COLOURS.behindLow : COLOURS.behindOthers;
      this.#fill(start, end, CONFIDENCE_BAND, behind);
      this.#fill(start, end, { top: bottom - height, height }, colourOfConfidence(confidence));
    }
  }

  #fill(startFrame, endFrame, band, colour) {
    const pixelsPerFrame = this.#canvas.width / this.viewer.info.frames;
    const width = Math.max((endFrame - startFrame) * pixelsPerFrame, MIN_MARK_WIDTH_PX);
    this.#context.fillStyle = colour;
    this.#context.fillRect(startFrame * pixelsPerFrame, band.top, width, band.height);
  }
}

function colourOfConfidence(confidence) {
  if (confidence < LOW_CONFIDENCE) return COLOURS.low;
  if (confidence < HIGH_CONFIDENCE) return COLOURS.medium;
  return COLOURS.high;
}

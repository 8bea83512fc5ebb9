// The side panel of the screen "Label". Each function builds a part of it from a LabelScreen.

import {
  button,
  choiceItem,
  colourDot,
  element,
  heading,
  hint,
  inlineHint,
  keyName,
  list,
  row,
} from "./dom.js";
import { colourOf } from "./pen.js";

export function labelPanel(screen) {
  return [framesSection(screen), pointsSection(screen), modelSection(screen), keysSection()];
}

function framesSection(screen) {
  const { frames: labelledFrames, model } = screen.overview;
  const frameButton = (frame) => {
    const tick = labelledFrames.includes(frame) ? "✓ " : "";
    const isShown = frame === screen.viewer.frame;
    return button(`${tick}${frame}`, () => screen.viewer.goTo(frame), { ariaPressed: isShown });
  };
  return [
    heading("Frames to label"),
    row(
      button("10 varied", () => screen.suggest("varied")),
      button("10 doubtful", () => screen.suggest("doubtful"), { disabled: !model }),
    ),
    element("div", { className: "row list", id: "queue" }, screen.listedFrames.map(frameButton)),
  ];
}

function pointsSection(screen) {
  const places = screen.animals[screen.animal]; // undefined for a new animal
  const pointItem = (name, point) =>
    choiceItem(
      point === screen.point,
      () => screen.select(screen.animal, point),
      colourDot(colourOf(point)),
      name,
      inlineHint(places && !places[point] ? "hidden or not placed" : ""),
    );
  const hasSeveralAnimals = screen.animals.length > 1 || screen.animal > 0;
  const statusClass = screen.isFrameSaved && places ? "state saved" : "state";
  return [
    heading(`Frame ${screen.viewer.frame}`, hasSeveralAnimals && `, animal ${screen.animal}`),
    element("p", { className: statusClass, id: "label-state" }, statusText(screen)),
    list("points", screen.overview.names.map(pointItem)),
    row(
      button("Accept and next", () => screen.accept(), { title: "Enter" }),
      !screen.labelsPoses && button("Hidden", () => screen.hidePoint(), { title: "H" }),
      button("Undo", () => screen.undo(), { title: "Ctrl+Z", disabled: !screen.labels.canUndo }),
      button("Add animal", () => screen.addAnimal(), { title: "A" }),
      button("Remove animal", () => screen.removeAnimal(), { title: "Delete", disabled: !places }),
    ),
  ];
}

function statusText(screen) {
  if (screen.labels.pendingRequests > 0) return "Saving…";
  const pointName = screen.overview.names[screen.point];
  const instruction = screen.labelsPoses ? "Drag from the tail to the head." : `Click on ${pointName}.`;
  if (!screen.animals[screen.animal]) return instruction;
  if (!screen.isFrameSaved) return "The model's guess, not saved. Drag what is wrong, or accept it.";
  return screen.focus ? "Saved." : `Saved. ${instruction}`;
}

function modelSection(screen) {
  return [
    heading("Model"),
    row(
      button("Train", () => screen.train(), { className: "main", title: "T" }),
      button("Change the points", () => screen.setPlanning(true)),
    ),
    modelSummary(screen.overview.model),
  ];
}

function modelSummary(model) {
  if (!model) return hint("Label about 10 frames, train, and then correct the doubtful ones.");
  const trained = `Trained on ${model.animals} animals.`;
  const heldOut = model.held_out;
  if (!heldOut) return hint(`${trained} With 5 frames or more, its error is measured.`);
  const failures = Math.round(heldOut.failure_rate * heldOut.animals);
  return element(
    "div",
    { id: "held-out" },
    hint(`${trained} Of ${heldOut.animals} that a second model did not see, it got ${failures} wrong.`),
    errorTable(heldOut.points),
  );
}

// A model of poses has no points, and so gets no table.
function errorTable(errorsByPoint) {
  const rows = Object.entries(errorsByPoint).map(([name, error]) =>
    tableRow("td", [name, error.mean_px.toFixed(1), error.median_px.toFixed(1)]),
  );
  if (rows.length === 0) return null;
  return element("table", {}, tableRow("th", ["held-out error", "mean px", "median px"]), rows);
}

function tableRow(cellTag, texts) {
  const cells = texts.map((text) => element(cellTag, {}, text));
  return element("tr", {}, cells);
}

function keysSection() {
  return [
    heading("Keys"),
    hint(
      [keyName("↑"), keyName("↓"), " choose a point, "],
      [keyName("P"), " puts it at the pointer, "],
      [keyName("Shift"), " and arrows nudge it. "],
    ),
    hint(
      [keyName("N"), " and ", keyName("B"), " go through the list, "],
      [keyName("A"), " adds an animal, "],
      [keyName("Del"), " removes one."],
    ),
  ];
}

// The side panel of the screen "Label". Each function builds a part of it.

import { element } from "../dom.js";
import { colourOf } from "../pen.js";
import {
  aside,
  button,
  choice,
  colourDot,
  counted,
  hint,
  keyList,
  list,
  mainButton,
  row,
  section,
  spacer,
  table,
  toggle,
  warning,
} from "../widgets.js";
import { folderField, PlanForm } from "./plan_form.js";

/** @import { LabelScreen } from "./screen.js" */

const KEYS = {
  "↑ ↓": "choose a point",
  P: "put it at the pointer",
  "Shift+arrow": "nudge it",
  H: "mark it as hidden",
  "A, Delete": "add an animal, or remove one",
  Enter: "accept, and go on",
  "N, B": "next frame of the list, and back",
};
const NEEDS_CONVERTING =
  "Before you train in DeepLabCut, run its convertcsv2h5, so that it sees your corrections.";

/** @param {LabelScreen} screen */
export function labelView(screen) {
  const isBusy = screen.app.activity.task !== null;
  return {
    prompt: promptOf(screen),
    panel: [
      screen.overview.needs_converting && warning(NEEDS_CONVERTING),
      framesSection(screen),
      pointsSection(screen),
      section("Model", modelSummary(screen.overview.model), folderField(screen)),
      keyList(KEYS),
    ],
    actions: row(
      button("Accept and next", () => screen.accept(), { title: "Enter" }),
      spacer(),
      mainButton("Train", () => screen.train(), { title: "T", disabled: isBusy }),
    ),
  };
}

/** @param {LabelScreen} screen */
function promptOf(screen) {
  const { placing, overview, labelsPoses } = screen;
  const ofAnimal =
    placing.animal > 0 || overview.expected_animals > 1 ? ` of ${screen.nameOf(placing.animal)}` : "";
  if (labelsPoses && !placing.animals[placing.animal]) return `Drag from the tail to the head${ofAnimal}.`;
  const ofGuess =
    placing.animals.length > 0 && !placing.isSaved ? " The hollow points are the model's guess." : "";
  if (placing.isArmed) return `Click on ${overview.names[placing.point]}${ofAnimal}.${ofGuess}`;
  if (!placing.isSaved) return "This is the model's guess. Drag what is wrong, or accept it.";
  return "Labelled. Drag a point to move it.";
}

/** @param {LabelScreen} screen */
function framesSection(screen) {
  const { viewer } = screen.app;
  const { frames, model } = screen.overview;
  const labelled = new Set(frames);
  const frameButtons = screen.listedFrames.map((frame) => {
    const properties = { class: labelled.has(frame) ? "chip labelled" : "chip" };
    return toggle(frame, frame === viewer.frame, () => viewer.goTo(frame), properties);
  });
  return section(
    ["Frames", aside(`${labelled.size} labelled here`)],
    !screen.showsPictures &&
      row(
        button("10 varied", () => screen.suggest("varied"), { title: "Frames that differ from each other" }),
        button("10 doubtful", () => screen.suggest("doubtful"), {
          title: "Frames that the model is least sure of",
          disabled: !model,
        }),
      ),
    element("div", { class: "row", id: "queue" }, frameButtons),
  );
}

/** @param {LabelScreen} screen */
function pointsSection(screen) {
  const { placing, overview } = screen;
  const places = placing.animals[placing.animal]; // undefined for a new animal
  const items = overview.names.map((name, point) => {
    const content = [
      colourDot(colourOf(point)),
      name,
      places && !places[point] && aside("hidden or not placed"),
    ];
    return choice(point === placing.point, () => placing.choose(placing.animal, point), content);
  });
  const changePoints = () => {
    screen.planForm = new PlanForm(screen);
  };
  const hasSeveral = placing.animals.length > 1 || placing.animal > 0;
  return section(
    [
      hasSeveral ? `Points of ${screen.nameOf(placing.animal)}` : "Points",
      button("Change the points", changePoints, { class: "link" }),
    ],
    list("points", items),
    row(
      !screen.labelsPoses && button("Hidden", () => placing.hide(), { title: "H" }),
      button("Add animal", () => placing.addAnimal(), { title: "A", disabled: !placing.canAddAnimal }),
      button("Remove animal", () => placing.removeAnimal(), { title: "Delete", disabled: !places }),
      button("Remove frame", () => placing.removeFrame(), { disabled: !placing.isSaved }),
    ),
  );
}

/** @param {LabelOverview["model"]} model */
function modelSummary(model) {
  if (!model)
    return hint("Labels are optional: they give you points of your own. Label about 10 frames, and train.");
  if (model.animals === null)
    return hint("The model was learned from a video. Training makes one from your labels.");
  const trained = `Trained on ${counted(model.animals, "animal")}.`;
  const heldOut = model.held_out;
  if (!heldOut) return hint(`${trained} With 5 frames or more, its error is measured.`);
  const failures = Math.round(heldOut.failure_rate * heldOut.animals);
  const errors = Object.entries(heldOut.points).map(([name, error]) => [
    name,
    error.mean_px.toFixed(1),
    error.median_px.toFixed(1),
  ]);
  return element(
    "div",
    { id: "held-out" },
    hint(`${trained} Of ${heldOut.animals} that a second model did not see, it got ${failures} wrong.`),
    errors.length > 0 && table(["Error in px", "mean", "median"], errors),
  );
}

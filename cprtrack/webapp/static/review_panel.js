// The side panel of the screen "Track and review". Each function builds a part of it from a ReviewScreen.

import {
  button,
  choiceItem,
  dropDown,
  element,
  field,
  heading,
  hint,
  inlineHint,
  keyName,
  list,
  numberInput,
  row,
} from "./dom.js";

const MODEL_OPTIONS = [
  ["labels", "From my labels"],
  ["video", "Learn from the video"],
];

export function reviewPanel(screen) {
  if (!screen.overview) return [trackSection(screen)];
  return [trackSection(screen), screen.animalStatus, episodesSection(screen), editsSection(screen)];
}

function trackSection(screen) {
  const track = () => screen.track();
  const trackButton = screen.overview
    ? button("Track again", track)
    : button("Track this video", track, { className: "main" });
  const resultMenu = dropDown(screen.results, screen.result, (name) => screen.openResult(name));
  return [
    heading("Track"),
    modelChoice(screen),
    row(trackButton),
    screen.results.length > 1 && field("Result", resultMenu),
  ];
}

function modelChoice(screen) {
  if (!screen.hasModel) return hint("With no trained model, one is learned from the video.");
  const menu = dropDown(MODEL_OPTIONS, screen.useModel ? "labels" : "video", (value) => {
    screen.useModel = value === "labels";
  });
  return field("Model", menu);
}

function episodesSection(screen) {
  const { doubts, animals: animalCount } = screen.overview;
  const episodeItem = (doubt, index) =>
    choiceItem(
      index === screen.episode,
      () => screen.visitEpisode(index),
      element("span", {}, doubt.kind, animalCount > 1 && `: ${doubt.animals.join(", ")}`),
      inlineHint(`frames ${doubt.first} to ${doubt.last}`),
    );
  return [
    heading("Doubtful episodes, worst first"),
    doubts.length > 0 ? list("doubts", doubts.map(episodeItem)) : hint("None."),
    hint(
      [keyName("N"), " and ", keyName("B"), " go through them. "],
      "The timeline shows confidence, with episodes in purple.",
    ),
  ];
}

function editsSection(screen) {
  const { edits, animals: animalCount } = screen.overview;
  const hasSeveralAnimals = animalCount > 1;
  return [
    heading("Correct a range"),
    rangeEndField(screen, "From frame", "first", "["),
    rangeEndField(screen, "To frame", "last", "]"),
    hasSeveralAnimals && field("Animal", animalMenu(screen, "animal")),
    hasSeveralAnimals && field("Swap with", animalMenu(screen, "otherAnimal")),
    row(
      screen.overview.has_headings && button("Flip heading", () => screen.addEdit("flip"), { title: "F" }),
      hasSeveralAnimals && button("Swap identities", () => screen.addEdit("swap"), { title: "S" }),
      button("Undo", () => screen.undo(), { title: "Ctrl+Z", disabled: edits.length === 0 }),
    ),
    list("edits", edits.map(editItem)),
    hint("Edits are kept beside the result, which never changes. The report and exports apply them."),
  ];
}

// `rangeKey` names the member of the screen's range that the field sets.
function rangeEndField(screen, text, rangeKey, shortcut) {
  // Building the panel again here would swallow the click on a button with which the user left the field.
  const onChange = (frame) => {
    screen.range[rangeKey] = frame;
    screen.drawTimeline();
  };
  const input = numberInput(screen.range[rangeKey], onChange, { ariaLabel: text });
  const hereButton = button("Here", screen.keys[shortcut], { title: shortcut });
  return element("div", { className: "pair" }, text, row(input, hereButton));
}

function animalMenu(screen, rangeKey) {
  const animals = Array.from({ length: screen.overview.animals }, (_, animal) => String(animal));
  const onChange = (value) => screen.changeRange({ [rangeKey]: Number(value) });
  return dropDown(animals, String(screen.range[rangeKey]), onChange);
}

function editItem({ kind, first, last, animals }) {
  return element("li", {}, `${kind} ${animals.join(" and ")}, frames ${first} to ${last}`);
}

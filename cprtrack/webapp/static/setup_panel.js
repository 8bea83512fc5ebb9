// The side panel of the screen "Set up". Each function builds a part of it from a SetupScreen.

import { button, colourDot, dropDown, element, field, heading, hint, list, numberInput, row } from "./dom.js";
import { SHAPE_HELP, TOOLS } from "./setup_tools.js";

export function setupPanel(screen) {
  return [animalsSection(screen), drawingSection(screen), nextSection()];
}

function animalsSection(screen) {
  const { recipe, species } = screen.overview;
  // A rate is asked for only if the video records none. One that is set stays in view, so it can be removed.
  const showsRate = screen.viewer.info.fps === null || recipe.fps !== null;
  return [
    heading("Animals"),
    field("Species", dropDown(species, recipe.species, recipeSetter(screen, "species"))),
    field("Animals in each arena", recipeInput(screen, "animals", { min: 1 })),
    showsRate && field("Frames per second", recipeInput(screen, "fps", { step: "any" })),
    detectionsField(screen),
  ];
}

function detectionsField(screen) {
  const onchange = (event) => {
    screen.form.showDetections = event.target.checked;
    screen.viewer.reload();
  };
  const checkbox = element("input", { type: "checkbox", checked: screen.form.showDetections, onchange });
  return field(["Show detections: ", screen.detectionCount], checkbox);
}

function drawingSection(screen) {
  const chosenTool = screen.form.tool;
  const toolButtons = Object.entries(TOOLS).map(([tool, { title }]) =>
    button(title, () => screen.toggleTool(tool), { ariaPressed: tool === chosenTool }),
  );
  const shapeItems = screen.overview.shapes.map((shape) => shapeItem(screen, shape));
  return [
    heading("Draw on the frame"),
    row(toolButtons),
    ...toolOptions(screen),
    list("shapes", shapeItems),
    field("Pixels per cm", recipeInput(screen, "px_per_cm", { step: "any", placeholder: "none" })),
  ];
}

function toolOptions(screen) {
  const { form } = screen;
  if (!form.tool) return [hint("All of these are optional. Choose one, and then draw it.")];
  const tool = TOOLS[form.tool];
  const shapeMenu = dropDown(Object.keys(SHAPE_HELP), form.shape, (shape) => screen.chooseShape(shape));
  return [
    form.tool === "scale" && field("Length in cm", formInput(form, "lengthCm", { step: "any" })),
    form.tool === "wells" && field("Rows", formInput(form, "rows")),
    form.tool === "wells" && field("Columns", formInput(form, "columns")),
    tool.isNamed && field("Name", nameInput(form)),
    !tool.isLine && field("Shape", shapeMenu),
    element("p", { className: "state" }, tool.help, " ", SHAPE_HELP[screen.shape]),
  ];
}

function shapeItem(screen, shape) {
  const { title, colour } = TOOLS[shape.key];
  const removal = shape.key === "wells" ? { set: { wells: null } } : { remove: [shape.key, shape.text] };
  const removeButton = button("Remove", () => screen.changeRecipe(removal));
  return element("li", {}, colourDot(colour), `${title}: ${shapeDetail(shape)}`, removeButton);
}

// A plate's first and last well, a shape's name, or else its kind, such as "circle".
function shapeDetail({ key, text, outlines }) {
  const names = Object.keys(outlines);
  if (key === "wells" && names.length === 0) return `${text}, found in each video`;
  if (key === "wells") return `${names.at(0)} to ${names.at(-1)}`;
  const [kind] = text.split(":");
  return names[0] || kind;
}

function nextSection() {
  return [
    heading("Next"),
    hint("Label frames to get your own keypoints, or go straight to tracking, which needs no labels."),
    hint(
      "These settings hold for every video here. ",
      "The command line takes them as --pipeline cprtrack-project/recipe.toml.",
    ),
  ];
}

function recipeSetter(screen, key) {
  return (value) => screen.changeRecipe({ set: { [key]: value } });
}

// A number that is saved to the recipe as soon as it changes.
function recipeInput(screen, key, properties) {
  return numberInput(screen.overview.recipe[key], recipeSetter(screen, key), properties);
}

// A number that is used when the drawing is finished.
function formInput(form, key, properties) {
  const onChange = (value) => {
    form[key] = value;
  };
  return numberInput(form[key], onChange, properties);
}

function nameInput(form) {
  const oninput = (event) => {
    form.name = event.target.value;
  };
  return element("input", { type: "text", value: form.name, oninput });
}

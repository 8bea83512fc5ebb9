// What can be drawn on the screen "Set up", and how a drawing becomes a change to the recipe.

import { distance } from "./geometry.js";

const ARENA_COLOUR = "#4fd66e";
const COORDINATE_DECIMALS = 1;
const SCALE_DIGITS = 5;

// Each tool but the scale bar has the name of the recipe's key that it sets.
export const TOOLS = {
  arena: { title: "Arena", colour: ARENA_COLOUR, help: "Animals are looked for only inside." },
  holes: { title: "Hole", colour: "#ff6b5e", help: "A part to leave out, such as a feeder." },
  regions: {
    title: "Region",
    colour: ARENA_COLOUR,
    help: "One of several arenas, each with its own animals.",
    isNamed: true,
  },
  zones: {
    title: "Zone",
    colour: "#ffcf40",
    help: "The report gives the time in it, and the entries.",
    isNamed: true,
  },
  wells: {
    title: "Wells",
    colour: ARENA_COLOUR,
    help: "Drag from the centre of well A1 to the centre of the last well.",
    isLine: true,
  },
  scale: {
    title: "Scale bar",
    colour: "#ffffff",
    help: "Drag along something of this length.",
    isLine: true,
  },
};

// The shapes that the tools other than lines can draw.
export const SHAPE_HELP = {
  rectangle: "Drag from corner to corner.",
  circle: "Drag from the centre outwards.",
  polygon: "Click each corner, and then the first again.",
};

// The request for setup.change that saves a finished drawing. `form` is that of a SetupScreen.
export function changeFor(form, corners, recipe, pixelAspect) {
  if (form.tool === "scale") {
    return { set: { px_per_cm: pixelsPerCm(corners, form.lengthCm, pixelAspect) } };
  }
  if (form.tool === "wells") {
    return { set: { wells: `${form.rows}x${form.columns}:${asText(corners.flat())}` } };
  }
  const tool = TOOLS[form.tool];
  const shape = `${form.shape}:${asText(numbersOf(form.shape, corners))}`;
  if (!tool.isNamed) return { add: [form.tool, shape] };
  const defaultName = `${tool.title.toLowerCase()} ${recipe[form.tool].length + 1}`;
  const name = form.name.trim() || defaultName;
  return { add: [form.tool, `${name}=${shape}`] };
}

// Where pixels are not square, the scale counts their height.
function pixelsPerCm([[x1, y1], [x2, y2]], lengthCm, pixelAspect) {
  const lengthPx = Math.hypot((x1 - x2) * pixelAspect, y1 - y2);
  return Number((lengthPx / lengthCm).toPrecision(SCALE_DIGITS));
}

// The numbers by which a recipe gives a shape.
function numbersOf(shape, corners) {
  if (shape === "polygon") return corners.flat();
  const [start, end] = corners;
  if (shape === "circle") return [...start, distance(start, end)];
  const [x1, y1] = start;
  const [x2, y2] = end;
  return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
}

function asText(numbers) {
  return numbers.map((value) => Number(value.toFixed(COORDINATE_DECIMALS))).join(",");
}

// The form that says what is labelled: a skeleton of named points, or a kind of pose.

import { button, choice, field, h, hint, row } from "./dom.js";

const KINDS = [["keypoints", "Named points"], ["ellipse", "Ellipse (mouse)"], ["three-part", "Three parts (fish)"]];
const MOUSE = ["snout", "leftear", "rightear", "tailbase"];

export function planForm(plan, save, cancel) {
  const names = () => points.value.split(/[\n,]/).map((name) => name.trim()).filter(Boolean);
  const points = h("textarea", { rows: 7, value: (plan?.points.length ? plan.points : MOUSE).join("\n") });
  const axis = h("div");
  let ends = plan?.axis ?? [];
  points.oninput = () => {
    const end = (text, index) => {
      const value = names().includes(ends[index]) ? ends[index] : names().at(-index);
      return field(text, choice(names(), value, (name) => (ends = Object.assign([...ends], { [index]: name }))));
    };
    axis.replaceChildren(end("Front of the body", 0), end("Back of the body", 1));
  };
  points.oninput();
  const skeleton = h(
    "div",
    {},
    hint("One name per line. Names with left and right are taken as mirror images."),
    Object.assign(points, { ariaLabel: "Points" }),
    axis,
  );
  const kind = choice(KINDS, plan?.kind, (value) => (skeleton.hidden = value !== "keypoints"));
  skeleton.hidden = kind.value !== "keypoints";
  const submit = () => {
    const chosen = [...axis.querySelectorAll("select")].map((select) => select.value);
    return save(skeleton.hidden ? { kind: kind.value } : { kind: kind.value, points: names(), axis: chosen });
  };
  return [
    h("h2", {}, "What do you want to label?"),
    field("Kind", kind),
    skeleton,
    row(button(plan ? "Save" : "Start labelling", submit, { className: "main" }), plan && button("Cancel", cancel)),
  ];
}

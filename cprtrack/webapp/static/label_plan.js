// The form that says what is labelled: a skeleton of named points, or a kind of pose.

import { button, dropDown, element, field, heading, hint, row } from "./dom.js";

const VISIBLE_NAME_ROWS = 7;

// `overview` is from labelling.overview. `onSave` gets the new plan.
export function planForm(overview, onSave, onCancel) {
  const { plan } = overview;
  const pointNames = plan?.points.length ? plan.points : overview.default_points;
  const skeleton = new SkeletonFields(pointNames, plan?.axis ?? []);
  const showSkeletonFor = (kind) => {
    skeleton.node.hidden = kind !== "keypoints";
  };
  const kindMenu = dropDown(Object.entries(overview.kinds), plan?.kind, showSkeletonFor);
  showSkeletonFor(kindMenu.value);

  const submit = () => {
    const kind = kindMenu.value;
    if (kind !== "keypoints") return onSave({ kind });
    return onSave({ kind, points: skeleton.names, axis: skeleton.axis });
  };
  return [
    heading("What do you want to label?"),
    field("Kind", kindMenu),
    skeleton.node,
    row(
      button(plan ? "Save" : "Start labelling", submit, { className: "main" }),
      plan && button("Cancel", onCancel),
    ),
  ];
}

// The points' names, and which two of them are the front and the back of the body.
class SkeletonFields {
  #textArea;
  #axisFields = element("div");
  #chosenEnds;

  constructor(names, [front, back]) {
    this.#chosenEnds = { front, back };
    this.#textArea = element("textarea", {
      rows: VISIBLE_NAME_ROWS,
      value: names.join("\n"),
      ariaLabel: "Points",
      oninput: () => this.#renderAxis(),
    });
    this.#renderAxis();
    const help = hint("One name per line. Names with left and right are taken as mirror images.");
    this.node = element("div", {}, help, this.#textArea, this.#axisFields);
  }

  get names() {
    const pieces = this.#textArea.value.split(/[\n,]/);
    return pieces.map((piece) => piece.trim()).filter((name) => name !== "");
  }

  get axis() {
    return Array.from(this.#axisFields.querySelectorAll("select"), (menu) => menu.value);
  }

  #renderAxis() {
    this.#axisFields.replaceChildren(
      field("Front of the body", this.#endMenu("front", this.names.at(0))),
      field("Back of the body", this.#endMenu("back", this.names.at(-1))),
    );
  }

  // The user's choice holds for as long as that point is in the list.
  #endMenu(end, defaultName) {
    const chosen = this.#chosenEnds[end];
    return dropDown(this.names, this.names.includes(chosen) ? chosen : defaultName, (name) => {
      this.#chosenEnds[end] = name;
    });
  }
}

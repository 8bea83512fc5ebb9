// The form that says what is labelled: named points, or a kind of pose.

import { element } from "../dom.js";
import { colourOf } from "../pen.js";
import {
  button,
  colourDot,
  field,
  hint,
  mainButton,
  menu,
  removeButton,
  row,
  section,
  spacer,
} from "../widgets.js";

/** @import { LabelScreen } from "./screen.js" */
/** @typedef {{ name: string, oldName: string | null }} PointRow */

const MAX_NAME_LENGTH = 60;
const ENDS = ["Front of the body", "Back of the body"];

export class PlanForm {
  /** @param {LabelScreen} screen */
  constructor(screen) {
    const { plan, default_points: defaults } = screen.overview;
    this.screen = screen;
    this.isFirst = plan === null;
    this.kind = plan?.kind ?? "keypoints";
    /** @type {PointRow[]} */
    this.points = plan?.points?.length
      ? plan.points.map((name) => ({ name, oldName: name }))
      : defaults.map((name) => ({ name, oldName: null }));
    /** @type {PointRow[][]} The points whose middle is each end. An empty end is guessed from the names. */
    this.axis = (plan?.axis ?? ["", ""]).map((end) =>
      this.points.filter(({ name }) => end.split("+").includes(name)),
    );
  }

  view() {
    const { screen } = this;
    const setKind = (/** @type {string} */ kind) => {
      this.kind = kind;
    };
    const cancel = () => {
      screen.planForm = null;
    };
    return {
      panel: section(
        "What do you want to label?",
        this.isFirst &&
          hint("Tracking needs no labels. Label if you want points of your own, or if it fails."),
        folderField(screen),
        field("Kind", menu(Object.entries(screen.overview.kinds), this.kind, setKind)),
        this.kind === "keypoints" && element("div", {}, this.#pointFields(), this.#axisFields()),
      ),
      actions: row(
        !this.isFirst && button("Cancel", cancel),
        spacer(),
        mainButton(this.isFirst ? "Start labelling" : "Save", () => this.#save()),
      ),
    };
  }

  #pointFields() {
    const rows = this.points.map((point, index) => {
      const oninput = (/** @type {{ target: HTMLInputElement }} */ event) => {
        point.name = event.target.value;
      };
      const label = `Point ${index + 1}`;
      const input = element("input", {
        "aria-label": label,
        value: point.name,
        maxlength: MAX_NAME_LENGTH,
        oninput,
      });
      const remove = removeButton(`Remove point ${index + 1}`, () => this.points.splice(index, 1));
      return element("div", { class: "row point" }, colourDot(colourOf(index)), input, remove);
    });
    const add = () => {
      this.points.push({ name: "", oldName: null });
      requestAnimationFrame(() =>
        [...document.querySelectorAll(/** @type {"input"} */ (".point input"))].at(-1)?.focus(),
      );
    };
    return [
      element("div", {}, rows),
      row(button("Add a point", add)),
      hint("A point that is renamed keeps its labels. Names with left and right are taken as mirror images."),
    ];
  }

  #axisFields() {
    return ENDS.map((title, end) => {
      const chosen = this.#nameOfEnd(end);
      const names = new Set([chosen, ...this.points.map(({ name }) => name.trim())].filter(Boolean));
      const choose = (/** @type {string} */ name) => {
        this.axis[end] = this.points.filter((point) => name !== "" && point.name.trim() === name);
      };
      return field(title, menu([["", "as the names tell"], ...names], chosen, choose));
    });
  }

  /** @param {number} end */
  #nameOfEnd(end) {
    const present = this.axis[end].filter((point) => this.points.includes(point));
    return present.map(({ name }) => name.trim()).join("+");
  }

  #save() {
    if (this.kind !== "keypoints") return this.screen.savePlan({ kind: this.kind }, new Map());
    const kept = this.points.filter(({ name, oldName }) => name.trim() !== "" || oldName !== null);
    const names = kept.map(({ name }) => name.trim());
    if (names.includes("")) throw new Error("Give every point a name, or remove it.");
    const [front, back] = [this.#nameOfEnd(0), this.#nameOfEnd(1)];
    if (Boolean(front) !== Boolean(back)) throw new Error("Choose both the front and the back, or neither.");
    const newNames = new Map();
    for (const { name, oldName } of kept) {
      if (oldName !== null && oldName !== name.trim()) newNames.set(oldName, name.trim());
    }
    return this.screen.savePlan(
      { kind: this.kind, points: names, axis: front ? [front, back] : null },
      newNames,
    );
  }
}

/**
 * The choice between the app's own labels and those of any DeepLabCut projects in the folder.
 * @param {LabelScreen} screen
 */
export function folderField(screen) {
  const { folder, folders } = screen.overview;
  const [own, ...others] = folders;
  const titleOf = (/** @type {string} */ name) =>
    `DeepLabCut: ${name === "." ? screen.app.cohort.name : name}`;
  const options = [[own, "Made here"], ...others.map((name) => [name, titleOf(name)])];
  const canChoose = others.length > 0 && screen.app.cohort.videos.length > 0;
  return (
    (canChoose || others.length > 1) &&
    field(
      "Labels",
      menu(options, folder, (name) => screen.chooseFolder(name)),
    )
  );
}

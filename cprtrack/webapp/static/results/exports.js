// The form that exports poses for other programs.

import { element } from "../dom.js";
import { field, hint, menu, numberField, section, textInput } from "../widgets.js";

/** @import { ResultsScreen } from "./screen.js" */

const FORMATS = [
  ["dlc-csv", "DeepLabCut (CSV)"],
  ["dlc-h5", "DeepLabCut (HDF5)"],
  ["sleap", "SLEAP"],
  ["nwb", "NWB"],
  ["mot", "MOTChallenge"],
  ["parquet", "Parquet"],
  ["overlay", "Video with the poses"],
];
const SEXES = [
  ["U", "unknown"],
  ["F", "female"],
  ["M", "male"],
  ["O", "other"],
];
// What NWB needs to know: each fact's key, its label, and its field's properties.
/** @type {[string, string, Record<string, string>][]} */
const SESSION_FACTS = [
  ["session_start", "The video began", { type: "datetime-local" }],
  ["subject", "Animal's name", {}],
  ["species", "Latin name", { placeholder: "Mus musculus" }],
  ["age", "Age", { placeholder: "P12W for 12 weeks" }],
];
const MAX_SPAN_S = 3600;

export class ExportForm {
  format = "dlc-csv";
  /** @type {number | null} */
  smoothS = null;
  /** @type {number | null} */
  fillS = null;
  /** @type {Record<string, string>} */
  session = { sex: "U" };

  /** @param {ResultsScreen} screen */
  constructor(screen) {
    this.screen = screen;
  }

  start() {
    const { results, app } = this.screen;
    if (this.format === "nwb") {
      if (results.length > 1)
        throw new Error("An NWB file describes one recording. Choose one under Videos, above.");
      const missing = SESSION_FACTS.find(([key]) => !this.session[key]);
      if (missing) throw new Error(`NWB needs this too: ${missing[1]}.`);
    }
    const cleaning = { smooth_s: this.smoothS ?? 0, fill_s: this.fillS ?? 0 };
    return app.activity.begin("outputs/export", {
      results,
      to: this.format,
      session: this.session,
      ...cleaning,
    });
  }

  view() {
    const limits = { min: 0, max: MAX_SPAN_S, ifEmpty: "no" };
    return section(
      "Export",
      field(
        "Format",
        menu(FORMATS, this.format, (format) => Object.assign(this, { format })),
      ),
      numberField("Smooth over (s)", this.smoothS, limits, (smoothS) => Object.assign(this, { smoothS })),
      numberField("Fill gaps up to (s)", this.fillS, limits, (fillS) => Object.assign(this, { fillS })),
      this.format === "nwb" && this.#sessionFields(),
    );
  }

  #sessionFields() {
    const { session } = this;
    const facts = SESSION_FACTS.map(([key, label, properties]) => {
      const note = (/** @type {string} */ text) => Object.assign(session, { [key]: text });
      return field(label, textInput(session[key] ?? "", note, properties));
    });
    const sex = field(
      "Sex",
      menu(SEXES, session.sex, (text) => Object.assign(session, { sex: text })),
    );
    return element(
      "div",
      {},
      facts,
      sex,
      hint("Each animal of a group gets a file, with its number after its name."),
    );
  }
}

// The screen "Results": the study's report, its tables, and exports.

import { addressOf, call } from "../api.js";
import { progressBar } from "../bars.js";
import { element } from "../dom.js";
import {
  aside,
  button,
  counted,
  emptyPage,
  field,
  hint,
  list,
  mainButton,
  menu,
  row,
  section,
  spacer,
  table,
  toggle,
  warning,
} from "../widgets.js";
import { ExportForm } from "./exports.js";
import { download, fileList } from "./files.js";

/** @import { App } from "../app.js" */

const TABS = ["Report", "Tables", "Export"];
const FIRST_TABLE = "by-trial.csv";

/** @implements {AppScreen} */
export class ResultsScreen {
  /** @type {Outputs} */
  outputs = { page: null, made_ns: "", is_current: false, files: {}, exports: [] };
  tab = "Report";
  video = ""; // empty for the whole study
  tableName = FIRST_TABLE;
  /** @type {Answers["outputs/table"] | null} */
  preview = null;
  exportForm = new ExportForm(this);
  /** @type {string | null} The column to compare by; empty for none, and null until the user has chosen. */
  #by = localStorage.getItem("by");

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  get trackedVideos() {
    return this.app.cohort.videos.filter(({ results }) => results.length > 0);
  }

  /** Those that the report and the exports cover. */
  get chosenVideos() {
    return this.trackedVideos.filter(({ video }) => !this.video || video === this.video);
  }

  get results() {
    return this.chosenVideos.map(({ results }) => results[0]);
  }

  get by() {
    const { group_headings: headings } = this.app.cohort;
    return this.#by === "" || (this.#by !== null && headings.includes(this.#by))
      ? this.#by
      : (headings[0] ?? "");
  }

  get #scope() {
    return { results: this.results, is_study: !this.video };
  }

  async enter() {
    if (this.app.screen !== this) await this.app.refreshCohort();
    if (this.chosenVideos.length === 0) this.video = "";
    this.outputs = await call("outputs", this.#scope);
    await this.showTable(this.tableName);
  }

  makeReport() {
    if (this.tab === "Export") this.tab = "Report";
    return this.app.activity.begin("outputs/report", { ...this.#scope, by: this.by || null });
  }

  /** @param {string} name */
  async showTable(name) {
    const { files } = this.outputs;
    this.tableName = Object.hasOwn(files, name) ? name : FIRST_TABLE;
    const file = files[this.tableName];
    this.preview = file ? await call("outputs/table", { file }) : null;
  }

  view() {
    const { app } = this;
    if (this.trackedVideos.length === 0) {
      const back = mainButton("Go to the videos", () => app.go("videos"));
      return { page: emptyPage("No results yet", hint("They come when the first video is tracked."), back) };
    }
    const tabs = TABS.map((tab) =>
      toggle(tab, tab === this.tab, () => Object.assign(this, { tab }), { class: "chip" }),
    );
    const isBusy = app.activity.task !== null;
    const isExporting = this.tab === "Export";
    const mainAction = isExporting
      ? mainButton("Export", () => this.exportForm.start(), { disabled: isBusy })
      : mainButton(this.outputs.page ? "Make the report again" : "Make the report", () => this.makeReport(), {
          disabled: isBusy,
        });
    return {
      page: [element("div", { class: "bar" }, tabs, spacer(), this.#pageLink()), this.#content()],
      panel: [this.#scopeSection(), isExporting ? this.exportForm.view() : this.#filesSection()],
      actions: row(spacer(), mainAction),
    };
  }

  #pageLink() {
    const { page } = this.outputs;
    return (
      page !== null &&
      this.tab === "Report" &&
      element("a", { href: addressOf(page), target: "_blank" }, "Open in a tab")
    );
  }

  #content() {
    const { page, made_ns: madeNs, exports } = this.outputs;
    if (this.tab === "Export")
      return element("div", { key: "files", class: "scrolling files" }, fileList(exports, this.results));
    if (page && this.tab === "Report") {
      return element("iframe", { key: madeNs, id: "report", title: "Report", src: addressOf(page) });
    }
    if (page && this.preview) {
      const [headings = [], ...rows] = this.preview.rows;
      const more =
        this.preview.has_more && hint(`These are the first ${rows.length} rows. Download the table for all.`);
      return element(
        "div",
        { key: this.tableName, id: "table", class: "scrolling" },
        table(headings, rows),
        more,
      );
    }
    if (this.app.activity.task)
      return emptyPage(`${this.app.activity.task.progress.title}…`, progressBar(null));
    return emptyPage(
      "No report yet",
      hint("It has each animal's measures, the comparison of the groups, and the methods."),
    );
  }

  #scopeSection() {
    const { cohort } = this.app;
    const options = [
      ["", `All ${this.trackedVideos.length} tracked`],
      ...this.trackedVideos.map(({ video }) => video),
    ];
    const chooseVideo = (/** @type {string} */ video) => {
      this.video = video;
      return this.enter();
    };
    const chooseColumn = (/** @type {string} */ heading) => {
      this.#by = heading;
      localStorage.setItem("by", heading);
      return this.outputs.page && this.makeReport();
    };
    const disabled = this.app.activity.task !== null;
    const columnMenu = menu([...cohort.group_headings, ["", "no comparison"]], this.by, chooseColumn, {
      disabled,
    });
    const untracked = cohort.videos.length - this.trackedVideos.length;
    const outdated = this.chosenVideos.filter((standing) => standing.is_outdated).length;
    const isOfReport = this.tab !== "Export";
    return section(
      "Study",
      field("Videos", menu(options, this.video, chooseVideo)),
      isOfReport && field("Compare by", columnMenu),
      isOfReport &&
        cohort.group_headings.length === 0 &&
        hint("To compare groups, fill them in under Videos."),
      untracked > 0 &&
        !this.video &&
        warning(`Not tracked, and so left out: ${counted(untracked, "video")}.`),
      outdated > 0 && warning(`Tracked with an earlier set-up or model: ${counted(outdated, "video")}.`),
      isOfReport &&
        this.outputs.page !== null &&
        !this.outputs.is_current &&
        warning("This report is older than your latest changes."),
    );
  }

  #filesSection() {
    const { files, page } = this.outputs;
    const items = Object.entries(files).map(([name, path]) => {
      const show = () => {
        this.tab = "Tables";
        return this.showTable(name);
      };
      const isShown = this.tab === "Tables" && name === this.tableName;
      const title = name.endsWith(".csv")
        ? button(name, show, { class: "choice" })
        : element("span", { class: "choice" }, name);
      return element("li", { class: isShown && "chosen" }, title, download(path));
    });
    return (
      page !== null &&
      section(["Tables and figures"], list("files", items), aside(`They are saved beside ${page}.`))
    );
  }
}

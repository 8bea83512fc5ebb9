// The home screen, "Videos": each video's state and group, and the next thing to do.

import { inTurn } from "../actions.js";
import { asUpload, call } from "../api.js";
import { element } from "../dom.js";
import { History, serverStep } from "../history.js";
import { confirmed, showError, showNotice } from "../messages.js";
import {
  button,
  counted,
  field,
  fileButton,
  hint,
  menu,
  spacer,
  table,
  textInput,
  toggle,
  undoButtons,
} from "../widgets.js";
import { nextStepCard } from "./next_step.js";
import { STATES, videoTable } from "./table.js";

/** @import { App } from "../app.js" */

const MAX_LISTED_NAMES = 3;

/** @implements {AppScreen} */
export class VideosScreen {
  history = new History();
  /** @type {string[]} The sheet's columns, and those that are shown before anything is typed in them. */
  headings = [];
  shownState = ""; // empty for all
  search = "";
  #wasOpen = false;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  async enter() {
    // The page's first cohort is fresh, and so is one that the app has just fetched for an open screen.
    if (this.#wasOpen && this.app.screen !== this) await this.app.refreshCohort();
    this.#wasOpen = true;
    this.headings = [...new Set([...this.headings, ...this.app.cohort.headings])];
  }

  /** @param {Standing} standing */
  stateOf({ video, state }) {
    const { activity } = this.app;
    if (activity.progressOf(video)) return "running";
    return activity.isQueued(video) ? "waiting" : state;
  }

  get shownVideos() {
    const words = this.search.toLowerCase();
    return this.app.cohort.videos.filter((standing) => {
      const texts = [standing.video, ...this.headings.map((heading) => standing.cells[heading] ?? "")];
      const hasState = !this.shownState || this.stateOf(standing) === this.shownState;
      return hasState && texts.some((text) => text.toLowerCase().includes(words));
    });
  }

  /** @param {[video: string, heading: string, text: string][]} cells */
  async setCells(cells) {
    await inTurn(async () => {
      const { step } = await call("cohort/cells", { cells });
      this.history.record(serverStep(step, () => this.app.refresh()));
      for (const [video, heading, text] of cells) {
        const standing = this.app.cohort.videos.find((one) => one.video === video);
        if (standing) standing.cells[heading] = text;
      }
    });
    await this.app.refreshCohort();
  }

  /** @param {string} heading */
  addColumn(heading) {
    const taken = [...this.headings, ...this.app.cohort.reserved_headings];
    if (taken.some((other) => other.toLowerCase() === heading.toLowerCase())) {
      throw new Error(`The name ${heading} is taken, by a column or a setting. Choose another.`);
    }
    if (heading) this.headings.push(heading);
  }

  /** @param {File} file */
  async importSheet(file) {
    const upload = await asUpload(file);
    const { step, unknown } = await inTurn(() => call("cohort/import", upload));
    const showColumns = async () => {
      await this.app.refreshCohort();
      this.headings = [...this.app.cohort.headings];
    };
    this.history.record(serverStep(step, showColumns));
    await showColumns();
    if (unknown.length === 0) return showNotice(`${file.name} is imported.`);
    const examples = unknown.slice(0, MAX_LISTED_NAMES).join(", ");
    showError(
      `${file.name} is imported, but for ${counted(unknown.length, "video")} not in this folder: ${examples}`,
    );
  }

  /**
   * @param {string} model
   * @param {boolean} learnAgain
   */
  async chooseModel(model, learnAgain = false) {
    const question = "The next video to be tracked will teach a new model, which then serves all videos.";
    if (learnAgain && !(await confirmed(question, "Learn again"))) return;
    await inTurn(() => call("cohort/model", { model, learn_again: learnAgain }));
    await this.app.refreshCohort();
  }

  view() {
    const hasVideos = this.app.cohort.videos.length > 0;
    const cards = element("div", { class: "cards" }, nextStepCard(this.app), hasVideos && this.#modelCard());
    if (!hasVideos) return { page: [cards, element("div", { class: "card sheet" }, this.#pictureSets())] };
    const rows = element("div", { class: "scrolling" }, videoTable(this));
    return { page: [cards, element("div", { class: "card sheet" }, this.#tools(), rows)] };
  }

  #pictureSets() {
    const open = (/** @type {string} */ name) =>
      button("Open", () => this.app.go("label", name), { class: "link" });
    const rows = this.app.cohort.pictures.map((name) => [name, open(name)]);
    return element("div", { class: "scrolling" }, table(["Labelled pictures", ""], rows));
  }

  #modelCard() {
    const { options, chosen, can_learn_again: canLearnAgain } = this.app.cohort.models;
    const disabled = this.app.activity.isTracking;
    const learnAgain = button("Learn again", () => this.chooseModel(chosen, true), {
      class: "link",
      disabled,
    });
    return element(
      "div",
      { class: "card model" },
      field(
        "Model",
        menu(options, chosen, (model) => this.chooseModel(model), { disabled }),
      ),
      hint("One model tracks every video, so that all are measured alike. ", canLearnAgain && learnAgain),
    );
  }

  #tools() {
    const byState = Map.groupBy(this.app.cohort.videos, (standing) => this.stateOf(standing));
    /** @type {(state: string, title: string, count: number) => Markup} */
    const filter = (state, title, count) => {
      const choose = () => {
        this.shownState = state;
      };
      return toggle(`${title} ${count}`, state === this.shownState, choose, { class: "chip" });
    };
    const filters = Object.entries(STATES).map(([state, title]) => {
      const count = byState.get(/** @type {Standing["state"]} */ (state))?.length ?? 0;
      return (count > 0 || state === this.shownState) && filter(state, title, count);
    });
    const oninput = (/** @type {{ target: HTMLInputElement }} */ event) => {
      this.search = event.target.value;
    };
    return element(
      "div",
      { class: "bar" },
      filter("", "All", this.app.cohort.videos.length),
      filters,
      spacer(),
      element("input", {
        type: "search",
        placeholder: "Search",
        "aria-label": "Search",
        value: this.search,
        oninput,
      }),
      textInput("", (heading) => this.addColumn(heading), {
        placeholder: "+ New column",
        "aria-label": "New column",
      }),
      fileButton("Import a sheet", (file) => this.importSheet(file)),
      undoButtons(this.history),
    );
  }
}

// The screen "Report": make the report of a result, and show it.

import { call, followTask } from "./api.js";
import { button, byId, dropDown, element, field, heading, hint, numberInput, row } from "./dom.js";

const DEFAULT_BIN_S = 60;

export class ReportScreen {
  result; // the name of the pose CSV; undefined if the video has none
  pointNames = [];
  binS = DEFAULT_BIN_S;
  zonePoint = null; // the point that decides whether an animal is in a zone; null for its centre
  page = null; // the name of the report, once it is made

  constructor(viewer, showPanel) {
    this.viewer = viewer;
    this.showPanel = showPanel;
  }

  // Take the result that was reviewed last, or else the newest.
  async enter() {
    const results = await call("results", { video: this.viewer.video });
    this.result = results.includes(sessionStorage.result) ? sessionStorage.result : results[0];
    if (!this.result) return;
    const overview = await call("review", { result: this.result });
    this.pointNames = overview.points;
  }

  async make() {
    const request = {
      video: this.viewer.video,
      result: this.result,
      bin_s: this.binS,
      point: this.zonePoint,
    };
    this.page = await followTask(await call("task/report", request));
    if (this.viewer.screen !== this) return; // the user has gone on to another screen
    byId("page").src = this.#pageAddress;
    byId("page").hidden = false;
    byId("viewer").hidden = true;
    this.render();
  }

  get #pageAddress() {
    const parts = this.page.split("/").map(encodeURIComponent);
    return `reports/${parts.join("/")}`;
  }

  render() {
    if (!this.result) {
      this.showPanel(heading("Report"), hint("Track this video first."));
      return;
    }
    const setBin = (seconds) => {
      this.binS = seconds;
    };
    const setZonePoint = (name) => {
      this.zonePoint = name || null;
    };
    const pointOptions = [["", "the centre"], ...this.pointNames];
    this.showPanel(
      heading("Report"),
      hint(`Quality, trajectories and measures of ${this.result}, with your edits, zones and scale.`),
      field("Seconds per row of the tables", numberInput(this.binS, setBin, { step: "any" })),
      field("In a zone by", dropDown(pointOptions, this.zonePoint ?? "", setZonePoint)),
      row(button("Make the report", () => this.make(), { className: "main" })),
      this.page && this.#savedNote(),
    );
  }

  #savedNote() {
    const link = element("a", { href: this.#pageAddress, target: "_blank" }, "Open in a tab");
    return hint(`Saved as ${this.page}, with its tables beside it. `, link);
  }
}

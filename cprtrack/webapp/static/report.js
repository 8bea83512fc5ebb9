// Make the report of a result, and show it.

import { call, follow } from "./api.js";
import { $, button, choice, field, h, hint, number, row } from "./dom.js";

export class ReportScreen {
  settings = { bin_s: 60, point: null };

  constructor(viewer, show) {
    Object.assign(this, { viewer, show });
  }

  async enter() {
    const results = await call("results", { video: this.viewer.video });
    this.result = results.includes(sessionStorage.result) ? sessionStorage.result : results[0];
    this.points = this.result ? (await call("review", { result: this.result })).points : [];
  }

  async make() {
    const wanted = { video: this.viewer.video, result: this.result, ...this.settings };
    this.page = await follow(await call("task/report", wanted));
    if (this.viewer.screen !== this) return;
    Object.assign($("page"), { src: this.address, hidden: false });
    $("viewer").hidden = true;
    this.render();
  }

  get address() {
    return `reports/${this.page.split("/").map(encodeURIComponent).join("/")}`;
  }

  render() {
    if (!this.result) return this.show(h("h2", {}, "Report"), hint("Track this video first."));
    const [settings, points] = [this.settings, [["", "the centre"], ...this.points]];
    return this.show(
      h("h2", {}, "Report"),
      hint(`Quality, trajectories and measures of ${this.result}, with your edits, zones and scale.`),
      field("Seconds per row of the tables", number(settings.bin_s, (value) => (settings.bin_s = value), { step: "any" })),
      field("In a zone by", choice(points, settings.point ?? "", (name) => (settings.point = name || null))),
      row(button("Make the report", () => this.make(), { className: "main" })),
      this.page && hint(`Saved as ${this.page}, with its tables beside it. `, h("a", { href: this.address, target: "_blank" }, "Open in a tab")),
    );
  }
}

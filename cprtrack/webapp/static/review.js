// The screen "Track and review": track a video, look at its doubtful episodes, and correct them.

import { call, followTask } from "./api.js";
import { element, showError, showMessage } from "./dom.js";
import { colourOf } from "./pen.js";
import { reviewPanel } from "./review_panel.js";
import { LOW_CONFIDENCE, Timeline } from "./review_timeline.js";

const POINT_RADIUS_PX = 2.5; // on the screen
const RING_RADIUS_PX = 9; // likewise, around an animal that has only a position
const WELL_COLOUR = "#8cf";

export class ReviewScreen {
  results = []; // the names of the video's results, newest first
  result; // the name of the one that is shown; undefined if there is none
  overview; // of that result, from review.overview
  range; // what the next edit applies to: { first, last, animal, otherAnimal }
  poses = []; // of the frame that is shown, from review.poses_of_frame
  episode = -1; // the index of the doubtful episode that was visited last
  hasModel = false; // whether one has been trained from the labels
  useModel = true;
  animalStatus = element("p", { id: "now" }); // changes with each frame, without the rest of the panel
  keys = {
    n: () => this.visitEpisode(this.episode + 1),
    b: () => this.visitEpisode(this.episode - 1),
    "[": () => this.changeRange({ first: this.viewer.frame }),
    "]": () => this.changeRange({ last: this.viewer.frame }),
    f: () => this.addEdit("flip"),
    s: () => this.addEdit("swap"),
    "Control+z": () => this.undo(),
  };

  constructor(viewer, showPanel) {
    this.viewer = viewer;
    this.showPanel = showPanel;
    this.timeline = new Timeline(viewer);
  }

  // What main.js and the viewer call

  async enter(preferredResult = sessionStorage.result) {
    const { video } = this.viewer;
    const [results, labels] = await Promise.all([call("results", { video }), call("labels", { video })]);
    this.results = results;
    this.hasModel = Boolean(labels.model);
    this.result = results.includes(preferredResult) ? preferredResult : results[0];
    this.overview = this.result && (await call("review", { result: this.result }));
    if (!this.overview) return;
    sessionStorage.result = this.result;
    this.range = { first: this.overview.first, last: this.overview.last, animal: 0, otherAnimal: 1 };
  }

  render() {
    this.drawTimeline();
    this.showPanel(...reviewPanel(this));
    document.querySelector("#doubts .chosen")?.scrollIntoView({ block: "nearest" });
  }

  load(frame) {
    if (!this.overview) return [];
    return call("review/frame", { result: this.result, frame });
  }

  shown(poses) {
    this.poses = poses;
    const chosen = poses[this.range?.animal];
    this.animalStatus.textContent = chosen ? describe(chosen) : "";
    if (chosen && chosen.status !== "absent") {
      const [head] = chosen.line ?? [chosen.centre];
      this.viewer.lookAt(head);
    }
    this.drawTimeline();
  }

  draw(pen) {
    for (const [name, corners] of Object.entries(this.overview?.wells ?? {})) {
      pen.line(corners, WELL_COLOUR, { closed: true });
      pen.text(name, corners.at(-1), WELL_COLOUR);
    }
    for (const { animal, status, centre, line, width, points } of this.poses) {
      if (status === "absent") continue;
      const dashed = status === "predicted";
      if (line) pen.body(line, width, colourOf(animal), { dashed });
      else pen.circle(centre, RING_RADIUS_PX * pen.screenPixel, colourOf(animal), { dashed });
      for (const [index, [x, y, confidence]] of points.entries()) {
        if (x === null) continue;
        pen.dot([x, y], colourOf(index), { radius: POINT_RADIUS_PX, hollow: confidence < LOW_CONFIDENCE });
      }
      const tail = line?.at(-1) ?? centre;
      if (this.poses.length > 1) pen.text(String(animal), tail, colourOf(animal));
    }
  }

  // What the user does

  async track(confirmed = false) {
    const answer = await call("task/track", {
      video: this.viewer.video,
      use_model: this.useModel,
      confirmed,
    });
    if (answer.confirm) {
      if (window.confirm(answer.confirm)) await this.track(true);
      return;
    }
    const result = await followTask(answer);
    const { concerns } = await call("task");
    if (concerns.length > 0) showError(`Wrote ${result}, but it needs a look. ${concerns.join(" ")}`);
    else showMessage(`Wrote ${result}`);
    if (this.viewer.screen === this) await this.openResult(result);
  }

  async openResult(result) {
    await this.enter(result);
    this.render();
    await this.viewer.reload();
  }

  // Show a doubtful episode, and set the range to what would correct it.
  async visitEpisode(episode) {
    const doubt = this.overview?.doubts[episode];
    if (!doubt) return;
    this.episode = episode;
    const animal = doubt.animals[0] ?? 0;
    const anyOtherAnimal = animal === 0 ? 1 : 0;
    const otherAnimal = doubt.animals[1] ?? anyOtherAnimal;
    if (doubt.kind === "identity") {
      // An exchange of identities lasts until the end, unless the user says otherwise.
      this.changeRange({ first: doubt.worst, last: this.overview.last, animal, otherAnimal });
      await this.viewer.goTo(doubt.first);
    } else {
      this.changeRange({ first: doubt.first, last: doubt.last, animal, otherAnimal });
      await this.viewer.goTo(doubt.worst);
    }
  }

  changeRange(changes) {
    Object.assign(this.range, changes);
    this.render();
  }

  addEdit(kind) {
    if (kind === "flip" && !this.overview.has_headings) return;
    const { first, last, animal, otherAnimal } = this.range;
    const animals = kind === "flip" ? [animal] : [animal, otherAnimal];
    return this.#correct({ add: { kind, first, last, animals } });
  }

  undo() {
    const latest = this.overview.edits.at(-1);
    if (latest) this.#correct({ undo: latest });
  }

  async #correct(correction) {
    this.overview = await call("review/correct", { result: this.result, ...correction });
    this.render();
    await this.viewer.reload();
  }

  drawTimeline() {
    this.timeline.draw(this.overview, this.range);
  }
}

function describe({ animal, status, confidence }) {
  return `Animal ${animal}: ${status}, confidence ${confidence.toFixed(2)}`;
}

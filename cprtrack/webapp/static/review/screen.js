// The screen "Review": look at a video's doubtful episodes, and correct its poses.

import { act, inTurn } from "../actions.js";
import { call } from "../api.js";
import { confirmed, showNotice } from "../messages.js";
import { Corrections } from "./corrections.js";
import { reviewView } from "./panel.js";
import { gripAt, gripForDrawing, paintPose } from "./poses.js";
import { Timeline } from "./timeline.js";

/** @import { App } from "../app.js" */
/** @import { Pen } from "../pen.js" */

const WELL_COLOUR = "#8cf";
const NO_BEHAVIOUR = { visits: [], bouts: [] };

/** @implements {AppScreen} */
export class ReviewScreen {
  /** @type {Corrections | null} Of the result that is shown, if the video has one. */
  corrections = null;
  /** @type {Pose[]} Of the frame that is shown. */
  poses = [];
  /** @type {Answers["review/behaviour"]} Of the chosen animal. */
  behaviour = NO_BEHAVIOUR;
  behaviourProblem = ""; // why it could not be measured
  /** @type {{ first: number | null, last: number | null }} What the next edit applies to. */
  range = { first: null, last: null };
  animal = 0;
  /** @type {number | null} The one to swap it with, if the user or an episode has named one. */
  #partner = null;
  episode = -1; // the index of the one that was visited last
  isDrawing = false; // whether the next drag draws the animal's pose anew
  /** @type {Map<string, Corrections>} By result, so that their histories outlast a visit to another video. */
  #correctionsOf = new Map();
  #timeline = new Timeline(this);
  #behaviourRequestCount = 0;
  #shownFrame = -1;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  get overview() {
    return this.corrections?.overview;
  }

  get history() {
    return this.corrections?.history;
  }

  get hasTimeline() {
    return this.corrections !== null;
  }

  /** @returns {Record<string, () => unknown>} */
  get keys() {
    if (!this.corrections) return {};
    return {
      n: () => this.visitEpisode(this.episode + 1),
      b: () => this.visitEpisode(this.episode - 1),
      c: () => this.checkEpisode(),
      "[": () => this.setFirst(this.app.viewer.frame),
      "]": () => this.setLast(this.app.viewer.frame),
      f: () => this.addEdit("flip"),
      s: () => this.addEdit("swap"),
      w: () => this.addEdit("wrong"),
      d: () => this.toggleDrawing(),
      l: () => this.keepAsLabel(),
      Escape: () => Object.assign(this, { isDrawing: false, range: { first: null, last: null } }),
    };
  }

  /** The other animals of the chosen one's arena. */
  get partners() {
    const arenas = this.overview?.arenas ?? [];
    return [...arenas.keys()].filter(
      (other) => other !== this.animal && arenas[other] === arenas[this.animal],
    );
  }

  get partner() {
    return this.partners.find((other) => other === this.#partner) ?? this.partners.at(0);
  }

  set partner(animal) {
    this.#partner = animal ?? null;
  }

  async enter(wanted = this.corrections?.result) {
    const results = this.app.standing?.results ?? [];
    const result = results.find((name) => name === wanted) ?? results.at(0);
    const corrections = result ? await this.#correctionsFor(result) : null;
    if (corrections !== this.corrections) {
      Object.assign(this, { corrections, poses: [], animal: 0, episode: -1, isDrawing: false });
      this.range = { first: null, last: null };
      this.behaviour = NO_BEHAVIOUR;
    }
    this.#fetchBehaviour();
  }

  /** @param {string} result */
  async #correctionsFor(result) {
    const overview = await call("review", { result });
    let corrections = this.#correctionsOf.get(result);
    if (corrections?.overview.version !== overview.version) {
      corrections = new Corrections(result, overview, (edit) => this.#showAgain(edit));
      this.#correctionsOf.set(result, corrections);
    }
    corrections.overview = overview;
    return corrections;
  }

  /** @param {Edit | undefined} edit one to bring into view */
  async #showAgain(edit) {
    const { viewer } = this.app;
    if (viewer.screen !== this) return;
    this.#fetchBehaviour();
    const isInView = !edit || (edit.first <= viewer.frame && viewer.frame <= edit.last);
    await (isInView ? viewer.reload() : viewer.goTo(edit.first));
  }

  /** It takes a moment, so nothing waits for it. */
  #fetchBehaviour() {
    const result = this.corrections?.result;
    this.#behaviourRequestCount += 1;
    const request = this.#behaviourRequestCount;
    if (!result) return;
    act(async () => {
      const answer = await call("review/behaviour", { result, animal: this.animal }).catch((error) => error);
      if (request !== this.#behaviourRequestCount) return;
      this.behaviour = answer instanceof Error ? NO_BEHAVIOUR : answer;
      this.behaviourProblem = answer instanceof Error ? answer.message : "";
    });
  }

  view() {
    return reviewView(this);
  }

  /** @param {number} frame */
  async load(frame) {
    const result = this.corrections?.result;
    const poses = result ? await call("review/frame", { result, frame }) : [];
    return () => {
      const centre = poses[this.animal]?.centre;
      if (centre && frame !== this.#shownFrame) this.app.viewer.lookAt(centre);
      this.poses = poses;
      this.#shownFrame = frame;
    };
  }

  /** @param {Pen} pen */
  draw(pen) {
    const { overview } = this;
    if (!overview) return;
    for (const [name, corners] of Object.entries(overview.wells)) {
      pen.line(corners, WELL_COLOUR, { closed: true });
      pen.text(name, corners[corners.length - 1], WELL_COLOUR);
    }
    for (const pose of this.poses) paintPose(pen, pose, overview, pose.animal === this.animal);
    this.#timeline.draw(overview);
  }

  /**
   * @param {Place} start
   * @returns {Drag | null}
   */
  press(start) {
    const { corrections, poses } = this;
    const { frame, screenPixel } = this.app.viewer;
    if (!corrections || poses.length === 0) return null;
    const grip = this.isDrawing
      ? gripForDrawing(poses[this.animal], corrections.overview, start)
      : gripAt(poses, corrections.overview, start, screenPixel);
    if (!grip) return null;
    const { pose } = grip;
    this.chooseAnimal(pose.animal);
    return {
      move: grip.move,
      release: (hasMoved) => {
        if (!hasMoved) return null;
        this.isDrawing = false;
        const points = grip.movesKeypoint ? pose.points.map((point) => point?.place ?? null) : null;
        return corrections.make("review/place", {
          frame,
          animal: pose.animal,
          handles: pose.handles ?? [pose.centre],
          points,
        });
      },
    };
  }

  /** @param {string} result */
  async openResult(result) {
    await this.enter(result);
    await this.app.viewer.reload();
  }

  /** @param {number} animal */
  chooseAnimal(animal) {
    if (animal === this.animal) return;
    this.animal = animal;
    this.#fetchBehaviour();
  }

  toggleDrawing() {
    this.isDrawing = !this.isDrawing;
  }

  /**
   * Show a doubtful episode at the frame that matters, and set the range to what would correct it.
   * @param {number} episode
   */
  async visitEpisode(episode) {
    const doubt = this.overview?.doubts[episode];
    if (!doubt) return;
    this.episode = episode;
    this.chooseAnimal(doubt.animals[0] ?? 0);
    this.partner = doubt.animals[1];
    this.setRange(
      doubt.kind === "identity" ? doubt.worst : doubt.first,
      doubt.outlasts ? Infinity : doubt.last,
    );
    this.app.viewer.pause();
    await this.app.viewer.goTo(doubt.worst);
    const centre = this.poses.at(this.animal)?.centre;
    if (centre) this.app.viewer.closeUp(centre, this.overview?.length_px ?? Infinity);
    else this.app.viewer.fit();
    document.querySelector("#doubts .chosen")?.scrollIntoView({ block: "nearest" });
  }

  /** Mark the episode as checked, and go on to the next that is not. */
  async checkEpisode() {
    const { corrections, episode } = this;
    const doubt = corrections?.overview.doubts[episode];
    if (corrections && doubt && !doubt.is_checked) {
      const { first, last, animals } = doubt;
      await corrections.make("review/add", { edit: { kind: "checked", first, last, animals } });
    }
    const doubts = this.overview?.doubts ?? [];
    const open = [...doubts.keys()].filter((index) => !doubts[index].is_checked);
    const next = open.find((index) => index > episode) ?? open.at(0);
    if (next === undefined) showNotice("Every episode is checked.");
    else await this.visitEpisode(next);
  }

  /**
   * It is cut to the frames that were tracked.
   * @type {(first: number | null, last: number | null) => void}
   */
  setRange(first, last) {
    const tracked = this.overview ?? { first: 0, last: 0 };
    const cut = (/** @type {number | null} */ frame) =>
      frame === null ? null : Math.max(tracked.first, Math.min(frame, tracked.last));
    this.range = { first: cut(first), last: cut(last) };
  }

  /**
   * An end that would come before the start is cleared.
   * @param {number | null} frame
   */
  setFirst(frame) {
    const { last } = this.range;
    this.setRange(frame, last !== null && frame !== null && last < frame ? null : last);
  }

  /** @param {number | null} frame */
  setLast(frame) {
    const { first } = this.range;
    this.setRange(first !== null && frame !== null && frame < first ? null : first, frame);
  }

  /**
   * Why an edit cannot be made now. It is empty if it can.
   * @param {"flip" | "swap" | "wrong"} kind
   */
  obstacleTo(kind) {
    if (kind === "flip" && !this.overview?.has_headings) return "These animals have no heading to flip.";
    if (kind === "swap" && this.partner === undefined) return "There is no other animal in this arena.";
    const hasRange = this.range.first !== null && this.range.last !== null;
    return hasRange ? "" : "First choose the frames: an episode, or where the stretch begins and ends.";
  }

  /** @param {"flip" | "swap" | "wrong"} kind */
  async addEdit(kind) {
    const obstacle = this.obstacleTo(kind);
    if (obstacle) throw new Error(obstacle);
    const edit = {
      kind,
      ...this.range,
      animals: kind === "swap" ? [this.animal, this.partner] : [this.animal],
    };
    await this.corrections?.make("review/add", { edit });
  }

  /** Save the poses of the frame that is shown as its labels. */
  async keepAsLabel() {
    const { corrections } = this;
    const { video, viewer, screens } = this.app;
    const { frame } = viewer;
    if (!corrections) return;
    const { saved } = await call("labels/frame", { video, frame, guess: false });
    if (
      saved &&
      !(await confirmed(`Frame ${frame} already has labels. These poses will replace them.`, "Replace"))
    )
      return;
    const change = await inTurn(() => call("review/label", { result: corrections.result, video, frame }));
    const { labels } = screens.label;
    labels.names = change.names;
    const show = async () => showNotice(`The labels of frame ${frame} are changed back.`);
    corrections.history.record(labels.stepFor({ video, frame, ...change }, show));
    showNotice(`Frame ${frame} is now a label. Train under Label to use it.`);
  }
}

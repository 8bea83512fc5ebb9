// What the screens share: the cohort, the viewer and the slow work; and which screen and video are open.

import { allSaved } from "./actions.js";
import { Activity } from "./activity.js";
import { call } from "./api.js";
import { header, toolbar, transport } from "./bars.js";
import { byId, element, update } from "./dom.js";
import { LabelScreen } from "./label/screen.js";
import { asSentence, clearMessage } from "./messages.js";
import { ResultsScreen } from "./results/screen.js";
import { ReviewScreen } from "./review/screen.js";
import { SetupScreen } from "./setup/screen.js";
import { VideosScreen } from "./videos/screen.js";
import { Viewer } from "./viewer.js";
import { button, emptyPage, hint } from "./widgets.js";

/** @typedef {"videos" | "setup" | "label" | "review" | "results"} ScreenName */

export class App {
  viewer = new Viewer();
  activity = new Activity(() => this.refresh());
  /** @type {ScreenName} */
  screenName = "videos";
  video = "";
  /** @type {AppScreen | null} The one that is open, once it has what it needs. */
  screen = null;
  #problem = ""; // why it could not be opened
  /** @type {Promise<unknown>} */
  #latestOpening = Promise.resolve();
  #cohortRequestCount = 0;

  /** @param {Cohort} cohort */
  constructor(cohort) {
    this.cohort = cohort;
    this.screens = {
      videos: new VideosScreen(this),
      setup: new SetupScreen(this),
      label: new LabelScreen(this),
      review: new ReviewScreen(this),
      results: new ResultsScreen(this),
    };
  }

  /** Of the video that is open. */
  get standing() {
    return this.cohort.videos.find(({ video }) => video === this.video);
  }

  /**
   * The videos that a screen can show.
   * @param {ScreenName} screenName
   */
  videosFor(screenName) {
    const videos = this.cohort.videos.filter((one) => !one.is_gone).map((one) => one.video);
    return screenName === "label" ? [...videos, ...this.cohort.pictures] : videos;
  }

  /**
   * @param {ScreenName} screenName
   * @param {string} video
   */
  go(screenName, video = this.video) {
    clearMessage();
    return this.#inOrder(() => this.#open(screenName, video));
  }

  /** Look at the folder again, and let the open screen do so. Its state stays. */
  async refresh() {
    await this.refreshCohort();
    await this.#inOrder(async () => {
      const isStillThere = this.videosFor(this.screenName).includes(this.video);
      if (!this.screen || !isStillThere) return this.#open(this.screenName, this.video);
      await this.screen.enter();
      if (this.viewer.screen) await this.viewer.reload();
    });
  }

  async refreshCohort() {
    this.#cohortRequestCount += 1;
    const request = this.#cohortRequestCount;
    await allSaved();
    const cohort = await call("cohort");
    if (request === this.#cohortRequestCount) this.cohort = cohort;
  }

  /**
   * Screens open one at a time, in the order asked, even if an earlier one fails.
   * @param {() => Promise<unknown>} opening
   */
  #inOrder(opening) {
    const coming = this.#latestOpening.then(opening);
    this.#latestOpening = coming.catch(() => {});
    return coming;
  }

  /**
   * @param {ScreenName} screenName
   * @param {string} video
   */
  async #open(screenName, video) {
    await allSaved();
    const videos = this.videosFor(screenName);
    const showsFrame = screenName !== "videos" && screenName !== "results";
    this.screenName = screenName;
    if (showsFrame || !this.video) this.video = videos.includes(video) ? video : (videos[0] ?? "");
    this.screen = null;
    this.viewer.screen = null;
    this.viewer.pause();
    this.#problem = "";
    this.#noteAddress();
    this.render();
    try {
      if (showsFrame && !this.video) throw new Error("This folder has no videos. Its labels are under Label");
      await this.#enter(this.screens[screenName], showsFrame);
    } catch (error) {
      this.screen = null;
      this.viewer.screen = null;
      this.#problem = error instanceof Error ? error.message : String(error);
    }
  }

  /**
   * @param {AppScreen} screen
   * @param {boolean} showsFrame
   */
  async #enter(screen, showsFrame) {
    if (showsFrame) await this.viewer.open(this.video);
    await screen.enter();
    if (showsFrame) {
      this.viewer.screen = screen;
      await this.viewer.reload();
    }
    this.screen = screen;
  }

  /** The address keeps the screen and the video over a reload, and for the browser's Back. */
  #noteAddress() {
    const hash = `#${new URLSearchParams({ screen: this.screenName, video: this.video })}`;
    if (!location.hash) history.replaceState(null, "", hash);
    else if (location.hash !== hash) history.pushState(null, "", hash);
  }

  render() {
    const { page, panel, actions, prompt } = this.screen?.view() ?? this.#viewWithoutScreen();
    const key = `${this.screenName} ${page ? "" : this.video}`; // fields are never carried to another video
    update(byId("header"), header(this));
    update(byId("page"), element("div", { key, class: this.screenName }, page));
    update(byId("panel"), element("div", { key }, panel));
    update(byId("actions"), actions);
    update(byId("prompt"), prompt);
    update(byId("toolbar"), toolbar(this));
    update(byId("transport"), transport(this.viewer));
    byId("page").hidden = !page;
    byId("stage").hidden = Boolean(page);
    byId("side").hidden = Boolean(page) && !panel;
    byId("prompt").hidden = !prompt;
    byId("timeline-box").hidden = !this.screen?.hasTimeline;
    document.body.dataset.screen = this.screen ? this.screenName : ""; // tests wait for this
    if (!page) this.viewer.draw();
  }

  /** @returns {ReturnType<AppScreen["view"]>} */
  #viewWithoutScreen() {
    if (this.#problem) {
      const back = button("Back to the videos", () => this.go("videos"));
      return { page: emptyPage("This cannot be shown", hint(asSentence(this.#problem)), back) };
    }
    if (this.screenName === "videos" || this.screenName === "results") return { page: element("div") };
    return { prompt: "Opening…" };
  }
}

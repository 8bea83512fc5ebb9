// The card that says what to do next.

import { progressBar } from "../bars.js";
import { element } from "../dom.js";
import { asSentence } from "../messages.js";
import { button, counted, hint, mainButton, row } from "../widgets.js";

/** @import { App } from "../app.js" */
/** @typedef {{ title: string, text: Child, buttons: Child }} NextStep */

/** @param {App} app */
export function nextStepCard(app) {
  const { title, text, buttons } = beforeTracking(app) ?? afterTracking(app);
  const words = element("div", {}, element("h1", {}, title), hint(text));
  return element("div", { id: "next", class: "card next" }, words, row(buttons));
}

/**
 * @param {App} app
 * @returns {NextStep | null}
 */
function beforeTracking(app) {
  const { cohort, activity } = app;
  if (cohort.videos.length === 0) {
    return {
      title: "Look through the labels",
      text: `This folder has no videos, but ${counted(cohort.pictures.length, "set")} of pictures to label and train on.`,
      buttons: mainButton("Open the labels", () => app.go("label")),
    };
  }
  if (activity.isTracking) {
    const { running, waiting, finished } = activity.status.queue;
    const total = finished + running.length + waiting.length;
    return {
      title: `Tracking: ${finished} of ${total} done`,
      text: [progressBar(finished / total), " Meanwhile, you can fill in the groups or review what is done."],
      buttons: button("Stop tracking", () => activity.stop("activity/stop-tracking")),
    };
  }
  const trackAll = () => activity.track(null);
  const due = cohort.videos.filter((one) => one.needs_tracking && one.state !== "failed");
  if (!cohort.is_set_up && cohort.videos.every(({ state }) => state === "new")) {
    return {
      title: "Start by setting up",
      text: "Choose your assay, and draw the arena and the scale on one video. They follow the camera to the others.",
      buttons: [button("Track all", trackAll), mainButton("Set up", () => app.go("setup"))],
    };
  }
  if (due.length === 0) return null;
  const outdated = due.filter((one) => one.is_outdated);
  const isStopped = due.some(({ state }) => state === "stopped");
  let text = "It needs no labels. You can stop at any time, and go on later.";
  if (outdated.length > 0)
    text = `The set-up or the model has changed since ${outdated.length} of them were tracked.`;
  if (isStopped) text = "Tracking was stopped. It goes on from where it was.";
  return {
    title: `${counted(due.length, "video")} to track`,
    text,
    buttons: mainButton("Track all", trackAll),
  };
}

/**
 * @param {App} app
 * @returns {NextStep}
 */
function afterTracking(app) {
  const { cohort } = app;
  const failed = cohort.videos.filter(({ state, is_gone: isGone }) => state === "failed" && !isGone);
  if (failed.length > 0) {
    const [{ video, notes }] = failed;
    return {
      title: `${counted(failed.length, "video")} could not be tracked`,
      text: `${video}: ${notes.map(asSentence).join(" ")}`,
      buttons: [
        button("Try again", () => app.activity.track(null)),
        mainButton("Mend it", () => app.go("setup", video)),
      ],
    };
  }
  const doubtful = cohort.videos.filter(
    (one) => one.state === "doubtful" && !one.is_reviewed && !one.is_gone,
  );
  if (doubtful.length > 0) {
    return {
      title: `${counted(doubtful.length, "video")} to review`,
      text: "Look at their doubtful episodes. Correct what is wrong, and mark the rest as checked.",
      buttons: mainButton("Review", () => app.go("review", doubtful[0].video)),
    };
  }
  if (cohort.has_current_report) {
    const buttons = mainButton("Open the report", () => app.go("results"));
    return {
      title: "The report is up to date",
      text: "Its tables, figures and exports are under Results.",
      buttons,
    };
  }
  const makeReport = async () => {
    await app.go("results");
    await app.screens.results.makeReport();
  };
  if (cohort.group_headings.length === 0 && cohort.videos.length > 1) {
    return {
      title: "Give each video its group",
      text: "Type them below, paste them from a spreadsheet, or import a CSV that has a column called video.",
      buttons: button("Report without groups", makeReport),
    };
  }
  const text = "The report has each animal's measures, and compares the groups.";
  return { title: "All videos are tracked", text, buttons: mainButton("Make the report", makeReport) };
}

// Slow work on the server: the queue of videos, and one other task. The page asks about it while it lasts.

import { act, inTurn } from "./actions.js";
import { call } from "./api.js";
import { confirmed, showError, showNotice } from "./messages.js";

const POLL_INTERVAL_MS = 300;

export class Activity {
  /** @type {ActivityStatus} */
  status = { queue: { running: [], waiting: [], finished: 0, version: 0 }, task: null };
  #timer = 0;
  #pollCount = 0;

  /** @param {() => Promise<unknown>} onChange is called when work has changed the folder */
  constructor(onChange) {
    this.onChange = onChange;
  }

  get isTracking() {
    const { running, waiting } = this.status.queue;
    return running.length + waiting.length > 0;
  }

  /** The task, while it runs. */
  get task() {
    return this.status.task?.state === "running" ? this.status.task : null;
  }

  /**
   * How far a video is, if it is being tracked.
   * @param {string} video
   */
  progressOf(video) {
    return this.status.queue.running.find((progress) => progress.title === video);
  }

  /** @param {string} video */
  isQueued(video) {
    return this.status.queue.waiting.includes(video) || this.progressOf(video) !== undefined;
  }

  /** @param {string[] | null} videos null for all that need it */
  async track(videos) {
    const { question } = await inTurn(() => call("cohort/track", { videos }));
    if (question && (await confirmed(question, "Track"))) {
      await inTurn(() => call("cohort/track", { videos, confirmed: true }));
    }
    await this.poll();
  }

  /**
   * @param {"labels/train" | "outputs/report" | "outputs/export"} name
   * @param {object} request
   */
  async begin(name, request = {}) {
    await inTurn(() => call(name, request));
    await this.poll();
  }

  /** @param {"activity/stop-task" | "activity/stop-tracking"} name */
  async stop(name) {
    await call(name);
    await this.poll();
  }

  /** With `isFirst`, what had ended before the page was opened is not told. */
  async poll({ isFirst = false } = {}) {
    clearTimeout(this.#timer);
    this.#pollCount += 1;
    const poll = this.#pollCount;
    const status = await call("activity");
    if (poll !== this.#pollCount) return;
    const old = this.status;
    const { task } = status;
    const taskHasEnded = task !== null && task.state !== "running" && !isSameState(task, old.task);
    try {
      // The new status is shown only with the new states, or a finished video would seem new for a moment.
      if (!isFirst && (taskHasEnded || status.queue.version !== old.queue.version)) await this.onChange();
    } finally {
      if (poll === this.#pollCount) this.#show(status, taskHasEnded && !isFirst);
    }
  }

  /**
   * @param {ActivityStatus} status
   * @param {boolean} taskHasEnded
   */
  #show(status, taskHasEnded) {
    this.status = status;
    if (status.task && taskHasEnded) tellOutcome(status.task);
    if (this.isTracking || this.task)
      this.#timer = setTimeout(() => act(() => this.poll()), POLL_INTERVAL_MS);
  }
}

/** @type {(task: Task, other: Task | null) => boolean} */
const isSameState = (task, other) => task.name === other?.name && task.state === other.state;

/** @param {Task} task */
function tellOutcome({ progress, state, error }) {
  if (state === "failed") showError(`${progress.title} failed: ${error}`);
  else showNotice(`${progress.title}: ${state}.`);
}

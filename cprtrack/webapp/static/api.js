// Requests to the server, whose side of them is listed in routes.py.
// Addresses are relative, so that they carry the page's token.

import { byId } from "./dom.js";

const TASK_POLL_INTERVAL_MS = 250;
const SERVER_STOPPED =
  "cprtrack gui has stopped, so this was not saved. Start it again, and open the new address.";

async function fetchOrThrow(address, options) {
  let response;
  try {
    response = await fetch(address, options);
  } catch {
    throw new Error(SERVER_STOPPED);
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function call(name, body = {}) {
  const response = await fetchOrThrow(`api/${name}`, { method: "POST", body: JSON.stringify(body) });
  return response.json();
}

// The frame's image, and its time in seconds, which is null if the video records none.
export async function fetchFrame(video, frame) {
  const response = await fetchOrThrow(`frame?${new URLSearchParams({ video, frame })}`);
  const image = await createImageBitmap(await response.blob());
  const time = response.headers.get("x-time-s");
  return { image, timeS: time === null ? null : Number(time) };
}

// Show a slow job in the header until it ends, and return its outcome.
export async function followTask(task) {
  try {
    while (task.running) {
      showTask(task);
      await new Promise((resolve) => setTimeout(resolve, TASK_POLL_INTERVAL_MS));
      task = await call("task");
    }
  } finally {
    byId("task").hidden = true;
  }
  if (task.error) throw new Error(`${task.name}: ${task.error}`);
  return task.outcome;
}

function showTask(task) {
  byId("task").hidden = false;
  byId("task-name").textContent = `${task.name}…`;
  byId("task-stop").hidden = task.name !== "Tracking"; // the other tasks cannot be stopped
  if (task.share === null) {
    byId("task-progress").removeAttribute("value"); // the bar then shows only that work is going on
  } else {
    byId("task-progress").value = task.share;
  }
}

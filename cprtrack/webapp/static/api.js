// Requests to the server. Addresses are relative, so that they carry the page's token.

import { $ } from "./dom.js";

async function checked(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("cprtrack gui has stopped, so this was not saved. Start it again, and open the new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function call(name, body = {}) {
  return (await checked(`api/${name}`, { method: "POST", body: JSON.stringify(body) })).json();
}

export async function fetchFrame(video, frame) {
  const response = await checked(`frame?${new URLSearchParams({ video, frame })}`);
  return { image: await createImageBitmap(await response.blob()), time: response.headers.get("x-time-s") };
}

// Show a slow job in the header until it ends, and return its outcome.
export async function follow(task) {
  try {
    while (task.running) {
      $("task").hidden = false;
      $("task-name").textContent = `${task.name}…`;
      $("task-stop").hidden = task.name !== "Tracking";
      if (task.share === null) $("task-progress").removeAttribute("value");
      else $("task-progress").value = task.share;
      await new Promise((resolve) => setTimeout(resolve, 250));
      task = await call("task");
    }
  } finally {
    $("task").hidden = true;
  }
  if (task.error) throw new Error(`${task.name}: ${task.error}`);
  return task.outcome;
}

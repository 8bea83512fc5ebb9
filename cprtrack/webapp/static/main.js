// The page starts here: the choice of video and of screen, and the keyboard.
//
// A screen is a class. Its constructor gets the viewer, and a function that shows the given elements in
// the side panel. It has these members, and those that viewer.js lists for drawing on the frame:
//   enter()     fetches what the screen needs before it can be shown
//   render()    builds the side panel
//   leave()     finishes what is still being saved (optional)
//   keys        its shortcuts, by names such as "n", "Enter" or "Control+z" (optional)

import { call, followTask } from "./api.js";
import { button, byId, clearMessage, element, showError } from "./dom.js";
import { LabelScreen } from "./label.js";
import { ReportScreen } from "./report.js";
import { ReviewScreen } from "./review.js";
import { SetupScreen } from "./setup.js";
import { Viewer } from "./viewer.js";

const SCREENS = {
  "1 Set up": SetupScreen,
  "2 Label": LabelScreen,
  "3 Track and review": ReviewScreen,
  "4 Report": ReportScreen,
};

const viewer = new Viewer();
// sessionStorage keeps the screen and the video when the page is reloaded.
let currentScreenName = sessionStorage.screen ?? Object.keys(SCREENS)[0];
let latestOpening = Promise.resolve();

// Changes of screen or video happen one at a time, in the order asked, even if an earlier one fails.
function open(screenName, video = viewer.video) {
  latestOpening = latestOpening.catch(() => {}).then(() => openNow(screenName, video));
}

async function openNow(screenName, video) {
  clearMessage();
  await viewer.screen.leave?.();
  viewer.screen = {};
  byId("panel").replaceChildren();
  if (video !== viewer.video) await openVideo(video);

  currentScreenName = screenName;
  sessionStorage.screen = screenName;
  sessionStorage.video = video;
  for (const tab of byId("tabs").children) tab.ariaPressed = tab.textContent === screenName;
  byId("timeline").hidden = true;
  byId("page").hidden = true;
  byId("viewer").hidden = false;

  const showPanel = (...children) => {
    // A slow request may end after the user has gone on to another screen.
    if (viewer.screen === screen) byId("panel").replaceChildren(element("div", {}, ...children));
  };
  const screen = new SCREENS[screenName](viewer, showPanel);
  await screen.enter();
  viewer.screen = screen;
  screen.render();
  await viewer.reload();
}

async function openVideo(video) {
  try {
    await viewer.open(video);
  } finally {
    byId("video").value = viewer.video; // this is the old video, if the new one could not be opened
  }
}

// The name under which a key is listed in `keys`.
function shortcutName(event) {
  const isCharacter = event.key.length === 1;
  const key = isCharacter ? event.key.toLowerCase() : event.key;
  if (event.ctrlKey || event.metaKey) return `Control+${key}`;
  // Shift does not count for a character, since some keyboards need it to type one such as "+".
  if (event.shiftKey && !isCharacter) return `Shift+${key}`;
  return key;
}

function onKeyDown(event) {
  const isTyping = event.target.matches("textarea, select, input:not([type=range], [type=checkbox])");
  const isPressingButton = event.target.matches("button:focus-visible") && [" ", "Enter"].includes(event.key);
  if (isTyping || isPressingButton || event.altKey) return;
  const name = shortcutName(event);
  const action = viewer.screen.keys?.[name] ?? viewer.keys[name];
  if (!action) return;
  event.preventDefault();
  action();
}

function fillHeader(folder) {
  document.title = `cprtrack: ${folder.name}`;
  for (const name of Object.keys(SCREENS)) byId("tabs").append(button(name, () => open(name)));
  for (const name of folder.videos) byId("video").append(element("option", { value: name }, name));
  byId("video").onchange = (event) => {
    event.target.blur(); // so that the next keys are shortcuts again
    open(currentScreenName, event.target.value);
  };
}

async function start() {
  const folder = await call("folder");
  fillHeader(folder);
  const preferredVideos = [sessionStorage.video, folder.first, folder.videos[0]];
  const video = preferredVideos.find((name) => folder.videos.includes(name));
  open(currentScreenName, video);
  // A task may have been started before the page was loaded.
  const task = await call("task");
  if (task.running) {
    await followTask(task);
    open(currentScreenName);
  }
}

// Every request that fails ends up here, so the screens do not catch errors just to show them.
addEventListener("unhandledrejection", (event) => showError(event.reason.message));
addEventListener("keydown", onKeyDown);
// A button that was clicked must not take the next Space or Enter.
addEventListener("pointerup", (event) => event.target.closest?.("button")?.blur());
byId("message").onclick = clearMessage;
byId("task-stop").onclick = () => call("task/stop");

await start();

// The choice of video and of screen, and the keyboard.

import { call, follow } from "./api.js";
import { $, button, h, tell } from "./dom.js";
import { LabelScreen } from "./label.js";
import { ReportScreen } from "./report.js";
import { ReviewScreen } from "./review.js";
import { SetupScreen } from "./setup.js";
import { Viewer } from "./viewer.js";

addEventListener("unhandledrejection", ({ reason }) => tell(reason.message, true));
$("message").onclick = () => tell("");
$("task-stop").onclick = () => call("task/stop");

const viewer = new Viewer();
const screens = {
  "1 Set up": SetupScreen,
  "2 Label": LabelScreen,
  "3 Track and review": ReviewScreen,
  "4 Report": ReportScreen,
};
let current = sessionStorage.screen ?? Object.keys(screens)[0];
let opening = Promise.resolve();

// One change of screen or video at a time, in the order asked.
function open(name, video = viewer.video) {
  opening = opening.catch(() => {}).then(async () => {
    tell("");
    await viewer.screen.leave?.();
    viewer.screen = {};
    $("panel").replaceChildren();
    if (video !== viewer.video) await viewer.open(video).finally(() => ($("video").value = viewer.video));
    Object.assign(sessionStorage, { screen: (current = name), video });
    for (const tab of $("tabs").children) tab.ariaPressed = tab.textContent === name;
    $("timeline").hidden = $("page").hidden = true;
    $("viewer").hidden = false;
    const screen = new screens[name](viewer, (...children) => {
      if (viewer.screen === screen) $("panel").replaceChildren(h("div", {}, ...children));
    });
    await screen.enter();
    viewer.screen = screen;
    screen.render();
    await viewer.go();
  });
}

addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=range], [type=checkbox])");
  const pressing = event.target.matches("button:focus-visible") && [" ", "Enter"].includes(event.key);
  const chord = event.ctrlKey || event.metaKey ? "Control+" : event.shiftKey && event.key.length > 1 ? "Shift+" : "";
  const name = chord + (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const action = viewer.screen.keys?.[name] ?? viewer.keys[name];
  if (typing || pressing || event.altKey || !action) return;
  event.preventDefault();
  action();
});
// A button that was clicked must not take the next Space or Enter.
addEventListener("pointerup", ({ target }) => target.closest?.("button")?.blur());

const folder = await call("folder");
document.title = `cprtrack: ${folder.name}`;
$("tabs").append(...Object.keys(screens).map((name) => button(name, () => open(name))));
$("video").append(...folder.videos.map((name) => h("option", { value: name }, name)));
$("video").onchange = ({ target }) => (target.blur(), open(current, target.value));
open(current, [sessionStorage.video, folder.first, folder.videos[0]].find((name) => folder.videos.includes(name)));
const task = await call("task");
if (task.running) follow(task).then(() => open(current));

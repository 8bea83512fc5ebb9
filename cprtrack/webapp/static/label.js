// The screen "Label": correct the model's guesses on chosen frames, and train again.

import { call, followTask } from "./api.js";
import { clearMessage, showMessage } from "./dom.js";
import { clamp } from "./geometry.js";
import { bodyOf, handlesBetween } from "./label_handles.js";
import { labelPanel } from "./label_panel.js";
import { planForm } from "./label_plan.js";
import { colourOf } from "./pen.js";
import { SavedLabels } from "./saved_labels.js";

// A press this near a point, on the screen, grabs it. The reach is shorter while another point waits to
// be placed, so that it can be put close to its neighbour.
const GRAB_REACH_PX = 10;
const GRAB_REACH_WHILE_PLACING_PX = 5;
const NUDGE_PX = 0.5; // in the frame
const FOCUS_RING_RADIUS_PX = 9; // on the screen
const FOCUS_COLOUR = "#fff";
const LINK_COLOUR = "#ffffff99"; // of the line that shows which points are one animal's

const suggestionsByVideo = new Map(); // kept while the user visits other screens

export class LabelScreen {
  overview; // from labelling.overview
  isPlanning = false; // whether the plan's form is shown
  animals = []; // of this frame: each is a list of places, with null where a point is hidden
  // The chosen animal and point. One past the last animal stands for a new one.
  animal = 0;
  point = 0;
  keys = {
    Enter: () => this.accept(),
    n: () => this.stepInList(1),
    b: () => this.stepInList(-1),
    ArrowDown: () => this.select(this.animal, this.point + 1),
    ArrowUp: () => this.select(this.animal, this.point - 1),
    "Shift+ArrowLeft": () => this.nudge(-NUDGE_PX, 0),
    "Shift+ArrowRight": () => this.nudge(NUDGE_PX, 0),
    "Shift+ArrowUp": () => this.nudge(0, -NUDGE_PX),
    "Shift+ArrowDown": () => this.nudge(0, NUDGE_PX),
    p: () => this.placeAtPointer(),
    h: () => this.hidePoint(),
    a: () => this.addAnimal(),
    Delete: () => this.removeAnimal(),
    Backspace: () => this.removeAnimal(),
    "Control+z": () => this.undo(),
    "Control+y": () => this.redo(),
    t: () => this.train(),
  };
  #isDragging = false;
  #newTail = null; // while a new pose is being dragged out, from tail to head

  constructor(viewer, showPanel) {
    this.viewer = viewer;
    this.showPanel = showPanel;
    this.labels = new SavedLabels(viewer.video);
    window.onbeforeunload = (event) => this.labels.pendingRequests && event.preventDefault();
  }

  get labelsPoses() {
    return this.overview.plan.kind !== "keypoints";
  }

  // The chosen point's place, if it has one.
  get focus() {
    return this.animals[this.animal]?.[this.point];
  }

  get isFrameSaved() {
    return this.labels.isSaved(this.viewer.frame);
  }

  // The suggested frames, and then the other labelled ones.
  get listedFrames() {
    const labelled = this.overview.frames.toSorted((first, second) => first - second);
    return [...new Set([...this.#suggestedFrames, ...labelled])];
  }

  get #suggestedFrames() {
    return suggestionsByVideo.get(this.viewer.video) ?? [];
  }

  // What main.js and the viewer call

  async enter() {
    this.overview = await call("labels", { video: this.viewer.video });
    this.isPlanning = !this.overview.plan;
  }

  leave() {
    return this.labels.settled();
  }

  render() {
    if (this.isPlanning) {
      this.showPanel(
        planForm(
          this.overview,
          (plan) => this.savePlan(plan),
          () => this.setPlanning(false),
        ),
      );
    } else {
      this.showPanel(...labelPanel(this));
    }
  }

  load(frame) {
    if (this.isPlanning) return [];
    const mayGuess = !this.viewer.isPlaying;
    return this.labels.read(frame, mayGuess);
  }

  shown(animals) {
    this.animals = animals;
    this.animal = 0;
    this.point = 0;
    if (this.focus) this.viewer.lookAt(this.focus);
    if (!this.isPlanning) this.render();
  }

  draw(pen) {
    const isGuess = !this.isFrameSaved;
    for (const [animal, places] of this.animals.entries()) {
      if (this.labelsPoses) {
        const { midline, width } = bodyOf(places);
        pen.body(midline, width, colourOf(animal), { dashed: isGuess });
      } else if (this.animals.length > 1) {
        pen.line(places.filter(Boolean), LINK_COLOUR, { dashed: true });
      }
      for (const [point, place] of places.entries()) {
        if (place) pen.dot(place, colourOf(point), { hollow: isGuess });
      }
    }
    if (!this.focus) return;
    pen.dot(this.focus, FOCUS_COLOUR, { radius: FOCUS_RING_RADIUS_PX, hollow: true });
    pen.text(this.overview.names[this.point], this.focus, FOCUS_COLOUR);
  }

  // Grab a point, or begin a new pose.
  press(place) {
    if (this.isPlanning) return false;
    const nearest = this.#nearestPoint(place);
    const isPlacing = !this.labelsPoses && !this.focus;
    if (nearest.distancePx < (isPlacing ? GRAB_REACH_WHILE_PLACING_PX : GRAB_REACH_PX)) {
      this.select(nearest.animal, nearest.point);
    } else if (this.labelsPoses && !this.animals[this.animal]) {
      this.#newTail = place;
    } else {
      return false;
    }
    this.#isDragging = true;
    return true;
  }

  drag(place) {
    if (this.#newTail) {
      this.animals[this.animal] = handlesBetween(this.#newTail, place, this.overview.names.length);
    } else {
      this.animals[this.animal][this.point] = place;
    }
  }

  release(hasMoved) {
    this.#newTail = null;
    this.#isDragging = false;
    if (hasMoved) this.#saveChosenPoint();
  }

  // Put the chosen point here, and go on to the next.
  click(place) {
    if (this.isPlanning) return;
    if (this.labelsPoses && !this.focus) return; // a new pose is dragged out
    this.animal = Math.min(this.animal, this.animals.length);
    this.animals[this.animal] ??= this.overview.names.map(() => null);
    this.animals[this.animal][this.point] = place;
    this.#saveChosenPoint();
    this.#selectNextPoint();
  }

  // Choosing and changing points

  // Counting past an animal's last point goes on to the next animal, and likewise backwards.
  select(animal, point) {
    const pointCount = this.overview.names.length;
    const lastIndex = (this.animals.length + 1) * pointCount - 1;
    const index = clamp(animal * pointCount + point, 0, lastIndex);
    this.animal = Math.floor(index / pointCount);
    this.point = index % pointCount;
    this.#repaint();
  }

  placeAtPointer() {
    const { width, height } = this.viewer.info;
    this.click(this.viewer.pointer ?? [width / 2, height / 2]);
  }

  nudge(right, down) {
    if (!this.focus) return;
    const [x, y] = this.focus;
    this.animals[this.animal][this.point] = [x + right, y + down];
    this.#saveChosenPoint();
  }

  hidePoint() {
    if (this.isPlanning || this.labelsPoses) return;
    if (this.focus) {
      this.animals[this.animal][this.point] = null;
      this.#saveChosenPoint();
    }
    this.#selectNextPoint();
  }

  addAnimal() {
    this.select(this.animals.length, 0);
  }

  removeAnimal() {
    if (!this.animals[this.animal]) return;
    this.animals.splice(this.animal, 1);
    this.#save([]);
    this.select(0, 0);
  }

  async undo() {
    await this.#refresh(await this.labels.undo());
  }

  async redo() {
    await this.#refresh(await this.labels.redo());
  }

  #selectNextPoint() {
    if (this.point + 1 < this.overview.names.length) this.select(this.animal, this.point + 1);
  }

  #nearestPoint(target) {
    let nearest = { distancePx: Infinity };
    for (const [animal, places] of this.animals.entries()) {
      for (const [point, place] of places.entries()) {
        const distancePx = place ? this.viewer.distanceOnScreen(place, target) : Infinity;
        if (distancePx < nearest.distancePx) nearest = { distancePx, animal, point };
      }
    }
    return nearest;
  }

  #saveChosenPoint() {
    return this.#save([[this.animal, this.point]]);
  }

  async #save(touched) {
    const frame = this.viewer.frame;
    const saving = this.labels.write(frame, this.animals, touched);
    this.#repaint();
    let saved;
    try {
      saved = await saving;
    } catch (error) {
      // Show what is really saved. If that fails too, the first error is the one to report.
      await this.viewer.reload().catch(() => {});
      throw error;
    }
    this.overview.frames = this.overview.frames.filter((other) => other !== frame);
    if (saved.length > 0) this.overview.frames.push(frame);
    // The server's answer is out of date if the user has gone on working meanwhile.
    const hasGoneOn = frame !== this.viewer.frame || this.labels.pendingRequests > 0 || this.#isDragging;
    if (!hasGoneOn) this.animals = saved;
    this.#repaint();
  }

  // Frames, the plan and the model

  // Save the model's guess as labels, and go on to the next frame of the list.
  async accept() {
    if (this.animals.length > 0 && !this.isFrameSaved) await this.#save([]);
    await this.stepInList(1);
  }

  // From a suggested frame, this stays among the suggestions.
  async stepInList(step) {
    const suggested = this.#suggestedFrames;
    const frames = suggested.includes(this.viewer.frame) ? suggested : this.listedFrames;
    const frame = frames[frames.indexOf(this.viewer.frame) + step];
    if (frame === undefined) showMessage("No more frames in the list. Train, or ask for more.");
    else await this.viewer.goTo(frame);
  }

  async suggest(kind) {
    showMessage("Choosing frames…");
    const frames = await call("labels/suggest", { video: this.viewer.video, kind });
    clearMessage();
    suggestionsByVideo.set(this.viewer.video, frames);
    await this.viewer.goTo(frames[0]);
  }

  async train() {
    await this.labels.settled();
    await followTask(await call("task/train"));
    showMessage("Trained. Frames without labels now show its guess.");
    await this.#refresh();
  }

  setPlanning(isPlanning) {
    this.isPlanning = isPlanning;
    this.render();
  }

  async savePlan(plan) {
    await call("labels/plan", plan);
    await this.#refresh();
  }

  // Fetch the overview again, and show the given frame, or else the present one.
  async #refresh(frame) {
    await this.enter();
    await this.viewer.goTo(frame);
  }

  #repaint() {
    this.render();
    this.viewer.draw();
  }
}

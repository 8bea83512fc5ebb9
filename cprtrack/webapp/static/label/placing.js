// One frame's labels under the pointer: which point is chosen, and what a click or a drag does to it.

import { isSaving } from "../actions.js";
import { clamp, distance } from "../geometry.js";
import { bodyOf, handlesBetween } from "../handles.js";
import { showNotice } from "../messages.js";
import { colourOf } from "../pen.js";

/** @import { Pen } from "../pen.js" */
/** @import { LabelScreen } from "./screen.js" */

// A press this near a point, on the screen, grabs it. The reach is shorter while another point waits to
// be placed, so that it can be put close to its neighbour.
const GRAB_REACH_PX = 10;
const GRAB_REACH_WHILE_PLACING_PX = 5;
const FOCUS_RING_RADIUS_PX = 9; // on the screen
const FOCUS_COLOUR = "#fff";
const LINK_COLOUR = "#ffffff99"; // of the line that shows which points are one animal's

export class Placing {
  // The chosen animal and point. One past the last animal stands for a new one.
  animal = 0;
  point = 0;
  // A click puts the chosen point only while this is true, so that no stray click moves one that is placed.
  isArmed;
  #isDragging = false;

  /**
   * @param {LabelScreen} screen
   * @param {number} frame
   * @param {Labels} animals
   */
  constructor(screen, frame, animals) {
    this.screen = screen;
    this.video = screen.app.video;
    this.frame = frame;
    this.animals = animals;
    // A guess may lack points that its model does not know.
    const missing = this.isSaved ? -1 : (animals[0]?.indexOf(null) ?? 0);
    this.point = Math.max(missing, 0);
    this.isArmed = missing >= 0;
  }

  /** The chosen point's place, if it has one. */
  get focus() {
    return this.animals[this.animal]?.[this.point] ?? null;
  }

  get isSaved() {
    return this.screen.labels.isSaved(this.video, this.frame);
  }

  get canAddAnimal() {
    return this.#firstEmptyAnimal < (this.screen.overview.max_animals ?? Infinity);
  }

  get #names() {
    return this.screen.overview.names;
  }

  get #firstEmptyAnimal() {
    const empty = this.animals.findIndex((places) => !places.some(Boolean));
    return empty < 0 ? this.animals.length : empty;
  }

  /** @param {Pen} pen */
  draw(pen) {
    const isGuess = !this.isSaved;
    for (const [animal, places] of this.animals.entries()) {
      const placed = places.filter((place) => place !== null);
      if (this.screen.labelsPoses && placed.length === places.length) {
        const { midline, width } = bodyOf(placed);
        pen.body(midline, width, colourOf(animal), { dashed: isGuess });
      } else if (this.animals.length > 1) {
        pen.line(placed, LINK_COLOUR, { dashed: true });
        const last = placed.at(-1);
        if (last && last !== this.focus) pen.text(this.screen.nameOf(animal), last, LINK_COLOUR);
      }
      for (const [point, place] of places.entries()) {
        if (place) pen.dot(place, colourOf(point), { hollow: isGuess });
      }
    }
    if (!this.focus) return;
    pen.dot(this.focus, FOCUS_COLOUR, { radius: FOCUS_RING_RADIUS_PX, hollow: true });
    pen.text(this.#names[this.point], this.focus, FOCUS_COLOUR);
  }

  /**
   * Grab a point, or begin a new pose.
   * @param {Place} start
   * @returns {Drag | null}
   */
  press(start) {
    const nearest = this.#nearestPoint(start);
    const isPlacing = this.isArmed && !this.screen.labelsPoses;
    const reach =
      (isPlacing ? GRAB_REACH_WHILE_PLACING_PX : GRAB_REACH_PX) * this.screen.app.viewer.screenPixel;
    const waiting = isPlacing && !this.focus ? { animal: this.animal, point: this.point } : null;
    const isGrabbed = nearest.distance < reach;
    if (isGrabbed) this.choose(nearest.animal, nearest.point, { isArmed: false });
    else if (!this.screen.labelsPoses || this.animals[this.animal]) return null;
    const { animal, point } = this;
    this.#isDragging = true;
    return {
      move: (place) => {
        if (isGrabbed) this.animals[animal][point] = place;
        else this.animals[animal] = handlesBetween(start, place, this.#names.length);
      },
      release: (hasMoved) => {
        this.#isDragging = false;
        if (!hasMoved) return null;
        const saving = this.save([[animal, point]]);
        if (!isGrabbed) this.#goOnToNextAnimal();
        else if (waiting) this.choose(waiting.animal, waiting.point);
        return saving;
      },
    };
  }

  /**
   * Put the chosen point here, and go on to the next that has no place.
   * @param {Place} place
   */
  click(place) {
    if (this.screen.labelsPoses && !this.focus) return; // a new pose is dragged out
    if (!this.isArmed)
      return showNotice("Drag a point to move it. To place one anew, choose it in the list first.");
    this.animal = Math.min(this.animal, this.animals.length);
    this.animals[this.animal] ??= this.#names.map(() => null);
    return this.#putAndGoOn(place);
  }

  hide() {
    if (this.screen.labelsPoses) return;
    if (this.focus) return this.#putAndGoOn(null);
    this.#goOn();
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  nudge(right, down) {
    if (!this.focus) return;
    const [x, y] = this.focus;
    this.animals[this.animal][this.point] = [x + right, y + down];
    return this.save([[this.animal, this.point]]);
  }

  /**
   * Counting past an animal's last point goes on to the next animal, and likewise backwards.
   * @param {number} animal
   * @param {number} point
   */
  choose(animal, point, { isArmed = true } = {}) {
    const pointCount = this.#names.length;
    const animalCount = Math.min(this.animals.length + 1, this.screen.overview.max_animals ?? Infinity);
    const index = clamp(animal * pointCount + point, 0, animalCount * pointCount - 1);
    this.animal = Math.floor(index / pointCount);
    this.point = index % pointCount;
    this.isArmed = isArmed;
  }

  addAnimal() {
    if (this.canAddAnimal) this.choose(this.#firstEmptyAnimal, 0);
  }

  /** The other animals keep their numbers, which may be identities in DeepLabCut. */
  removeAnimal() {
    if (!this.animals[this.animal]) return;
    if (this.screen.labelsPoses) this.animals.splice(this.animal, 1);
    else this.animals[this.animal].fill(null);
    return this.#saveRemoval();
  }

  removeFrame() {
    this.animals = [];
    return this.#saveRemoval();
  }

  #saveRemoval() {
    const firstLeft = this.animals.findIndex((places) => places.some(Boolean));
    this.choose(Math.max(firstLeft, 0), 0, { isArmed: firstLeft < 0 });
    // What is left of a guess is still only a guess.
    return this.isSaved || isSaving() ? this.save([]) : null;
  }

  /** @param {[number, number][]} touched */
  async save(touched) {
    const saved = await this.screen.save(this, touched);
    // The server's answer is out of date if the user has gone on working meanwhile.
    if (!isSaving() && !this.#isDragging) this.animals = saved;
  }

  /** @param {Place | null} place */
  #putAndGoOn(place) {
    this.animals[this.animal][this.point] = place;
    const saving = this.save([[this.animal, this.point]]);
    this.#goOn();
    return saving;
  }

  #goOn() {
    const places = this.animals[this.animal] ?? [];
    const next = this.#names.findIndex((_, point) => point > this.point && !places[point]);
    if (next >= 0) this.choose(this.animal, next);
    else this.#goOnToNextAnimal();
  }

  /** Only if the set-up has more animals than the frame. */
  #goOnToNextAnimal() {
    this.isArmed = false;
    if (this.#firstEmptyAnimal < this.screen.overview.expected_animals) this.addAnimal();
  }

  /** @param {Place} target */
  #nearestPoint(target) {
    let nearest = { distance: Infinity, animal: 0, point: 0 };
    for (const [animal, places] of this.animals.entries()) {
      for (const [point, place] of places.entries()) {
        const own = place ? distance(place, target) : Infinity;
        if (own < nearest.distance) nearest = { distance: own, animal, point };
      }
    }
    return nearest;
  }
}

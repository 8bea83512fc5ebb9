// The types that the page's own modules share.

/** What an element should be like. `element` in dom.js makes one. */
interface Markup {
  tag: string;
  properties: Record<string, unknown>;
  children: (Markup | string)[];
}

/** One that is false, null or undefined shows nothing, so write `condition && child`. */
type Child = Markup | string | number | false | null | undefined | Child[];

/** A change that has been made, and can be reversed. */
interface Step {
  undo(): Promise<unknown>;
  redo(): Promise<unknown>;
  /** Shows the user what was reversed. */
  show?(): Promise<unknown>;
}

/** What a drag on the frame does. */
interface Drag {
  move(place: Place): void;
  release(hasMoved: boolean): unknown;
}

/** One of the app's screens. It lives as long as the page, so it keeps its state while others are shown. */
interface AppScreen {
  /** Fetches what it needs. This is called again whenever the folder may have changed. */
  enter(): Promise<unknown>;
  /** Its parts as they should be now. One with no `page` shows the frame. */
  view(): { page?: Child; panel?: Child; actions?: Child; prompt?: Child };
  history?: import("./history.js").History;
  /** Its shortcuts, by names such as "n", "Enter" or "Shift+ArrowUp". */
  keys?: Record<string, () => unknown>;

  /** Fetches its data for a frame, and returns what to call when that frame's picture appears. */
  load?(frame: number): Promise<() => void>;
  draw?(pen: import("./pen.js").Pen): void;
  /** Returns a drag, to claim a press on the frame. */
  press?(place: Place): Drag | null;
  /** Gets a press that was not claimed and did not move. */
  click?(place: Place): unknown;
  /** The place to zoom in on when the pointer is not over the frame. */
  focus?: Place | null;
  hasTimeline?: boolean;
}

// The types of the server's answers. routes.py names the Python function that gives each.

/** x and y in the frame's pixels, with (0, 0) at the centre of the top-left pixel. */
type Place = [number, number];

interface Answers {
  cohort: Cohort;
  "cohort/cells": { step: string };
  "cohort/import": { step: string; unknown: string[] };
  "cohort/model": null;
  "cohort/track": { question?: string };
  reverse: null;
  video: VideoInfo;
  setup: SetupOverview;
  "setup/settings": SetupChange;
  "setup/shape": SetupChange;
  "setup/assay": SetupChange;
  "setup/template": SetupChange;
  "setup/alone": SetupChange;
  "setup/follow": SetupChange;
  "setup/clicks": SetupChange;
  "setup/table": SetupChange;
  "setup/detections": { outlines: Place[][] | null; doubt: string };
  labels: LabelOverview;
  "labels/folder": null;
  "labels/plan": null;
  "labels/frame": { saved: Labels | null; guess: Labels | null };
  "labels/update": { saved: Labels | null };
  "labels/suggest": number[];
  "labels/train": null;
  review: ReviewOverview;
  "review/frame": Pose[];
  "review/behaviour": { visits: Lane[]; bouts: Lane[] };
  "review/add": ReviewOverview;
  "review/place": ReviewOverview;
  "review/remove": ReviewOverview;
  "review/restore": ReviewOverview;
  "review/label": { names: string[]; before: Labels | null; after: Labels };
  outputs: Outputs;
  "outputs/report": null;
  "outputs/table": { rows: string[][]; has_more: boolean };
  "outputs/export": null;
  activity: ActivityStatus;
  "activity/stop-task": null;
  "activity/stop-tracking": null;
}

// The cohort

interface Cohort {
  name: string;
  first: string | null;
  videos: Standing[];
  pictures: string[];
  headings: string[];
  group_headings: string[];
  reserved_headings: string[];
  is_set_up: boolean;
  models: { options: [string, string][]; chosen: string; can_learn_again: boolean };
  has_current_report: boolean;
}

interface Standing {
  video: string;
  state: "new" | "stopped" | "done" | "doubtful" | "failed";
  notes: string[];
  results: string[];
  is_outdated: boolean;
  is_reviewed: boolean;
  is_gone: boolean;
  needs_tracking: boolean;
  found_percent: number | null;
  cells: Record<string, string>;
}

interface VideoInfo {
  frames: number;
  fps: number | null;
  picture_names: string[] | null;
}

interface Progress {
  title: string;
  phase: string;
  share: number | null;
}

interface ActivityStatus {
  queue: { running: Progress[]; waiting: string[]; finished: number; version: number };
  task: Task | null;
}

interface Task {
  name: string;
  progress: Progress;
  state: "running" | "done" | "stopped" | "failed";
  error: string;
}

// Set-up

/** As in shapes.py. */
interface Drawn {
  key: string;
  kind: string;
  points: Place[];
  name?: string;
  rows?: number;
  columns?: number;
  length_cm?: number | null;
  relative_kind?: string;
  percents?: number[];
}

interface Shape {
  drawn: Drawn;
  text: string;
  index: number;
  outlines: { name: string; corners: Place[] }[];
}

interface Template {
  title: string;
  help: string;
  drag?: "corners" | "outwards";
  shapes?: Drawn[];
  tables?: TableKey[];
}

type TableKey = "epochs" | "plate_map";
type Click = [frame: number, x: number, y: number];

interface SetupOverview {
  recipe: {
    species: string;
    fps: number | null;
    start_s: number | "auto";
    duration_s: number | null;
    bin_s: number;
    point: string | null;
    epochs: string | null;
    plate_map: string | null;
  };
  animals: number | "auto";
  shapes: Shape[];
  px_per_cm: number | null;
  own_keys: string[];
  follows_camera: boolean;
  problem: string;
  clicks: Click[];
  assay: string | null;
  missing_zones: string[];
  templates: Record<string, Template>;
  species: string[];
  points: string[];
}

interface SetupChange {
  step: string;
  overview: SetupOverview;
}

// Labels

/** A frame's animals, each with its points or its pose's handles. A point that is hidden is null. */
type Labels = (Place | null)[][];

interface Plan {
  kind: string;
  points?: string[];
  axis?: [string, string] | null;
}

interface HeldOut {
  animals: number;
  failure_rate: number;
  points: Record<string, { mean_px: number; median_px: number }>;
}

interface LabelOverview {
  plan: Plan | null;
  kinds: Record<string, string>;
  default_points: string[];
  names: string[];
  frames: number[];
  model: { animals: number | null; held_out: HeldOut | null } | null;
  expected_animals: number;
  animal_names: string[];
  max_animals: number | null;
  folders: string[];
  folder: string;
  needs_converting: boolean;
}

// Review

interface Edit {
  kind: "flip" | "swap" | "wrong" | "pose" | "checked";
  first: number;
  last: number;
  animals: number[];
}

interface Doubt {
  kind: string;
  first: number;
  last: number;
  worst: number;
  animals: number[];
  outlasts: boolean;
  is_checked: boolean;
}

interface ReviewOverview {
  version: string;
  first: number;
  last: number;
  arenas: string[];
  length_px: number | null;
  handle_count: number;
  points_follow_pose: boolean;
  has_headings: boolean;
  wells: Record<string, Place[]>;
  timelines: Record<string, number[]>;
  doubts: Doubt[];
  edits: Edit[];
}

interface Pose {
  animal: number;
  status: string;
  confidence: number;
  centre: Place | null;
  handles: Place[] | null;
  points: ({ place: Place; confidence: number } | null)[];
}

/** A zone or a behaviour, with the first and the last frame of each of its visits or bouts. */
type Lane = [name: string, spans: [number, number][]];

// Results

interface Outputs {
  page: string | null;
  made_ns: string;
  is_current: boolean;
  files: Record<string, string>;
  exports: string[];
}

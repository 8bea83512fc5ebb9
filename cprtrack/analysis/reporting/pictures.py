"""A video's pictures for the report, as JPEG bytes. Sizes and shades are chosen by eye."""

import io
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from cprtrack.analysis.doubts import Doubt
from cprtrack.analysis.measures.trial import Measures
from cprtrack.analysis.reporting.placed_zones import Borders
from cprtrack.imaging.drawing import close_up, colour_of, draw_poses, in_colour
from cprtrack.pose.algebra import LOG_LENGTH, X
from cprtrack.records import WHITE
from cprtrack.results.table import Results
from cprtrack.sources.seeking import FrameReader

# The close-up of a doubtful frame.
CLOSE_UP_PX = 220
CLOSE_UP_LENGTHS = 2.5  # it shows this many body lengths, and the distance between its animals
STAND_IN_LENGTH_PX = 30  # for that, where neither the rows nor the record give a length

# The overview as a whole.
FIGURE_INCHES = (11, 7.6)
FIGURE_DPI = 90
FIGURE_MARGINS = {"left": 0.07, "bottom": 0.07, "right": 0.97, "top": 0.95, "wspace": 0.15, "hspace": 0.4}
PANELS = [["paths", "occupancy"], ["speed", "speed"], ["confidence", "confidence"]]
PANEL_HEIGHTS = (3.2, 1, 0.7)
JPEG_QUALITY = 85
LINE_BRIGHTNESS = 0.8  # the overlay's colours are too light for a white page

# Its maps.
MAX_BACKDROP_PX = 600  # along the longer side
BACKDROP_OPACITY = 0.55
MAX_PATH_POINTS = 30_000  # of all trajectories together
PATH_WIDTH_PT = 0.8
OCCUPANCY_CELLS = 48  # along the longer side
OCCUPANCY_TOP_QUANTILE = 0.98  # the colours end here, so that one resting place does not hide all others
COLOUR_BAR_HEIGHT = 0.8  # as a share of the map's

# Its plots against time.
MAX_TIME_SAMPLES = 400
FRAMES_PER_SAMPLE = 5  # in a video that is too short for that many samples
MAX_ANIMAL_LINES = 10  # more animals than this share one line, for their mean
CONFIDENCE_RANGE = (0, 1.05)
LEGEND_FONT_PT = 7


class _Extent(NamedTuple):
    """The outer edges of the picture's pixels, in matplotlib's order."""

    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def of(cls, width: float, height: float) -> _Extent:
        return cls(left=-0.5, right=width - 0.5, bottom=height - 0.5, top=-0.5)


def doubtful_frame(reader: FrameReader, results: Results, doubt: Doubt) -> bytes:
    """A close-up of the animals in doubt, or the whole frame if they are absent."""
    picture = in_colour(reader.image(doubt.worst))
    poses = results.at(doubt.worst)
    draw_poses(picture, results.body, poses)

    in_view = [animal for animal in doubt.animals if np.isfinite(poses.poses[animal, X])]
    if in_view:
        centres = poses.poses[in_view, :2]
        centre = centres.mean(axis=0)
        lengths_px = np.exp(poses.poses[in_view, LOG_LENGTH])
        lengths_px = np.where(np.isnan(lengths_px), results.usual_lengths_px[in_view], lengths_px)
        longest_px = np.nan_to_num(lengths_px, nan=STAND_IN_LENGTH_PX).max()
        side_px = CLOSE_UP_LENGTHS * longest_px + np.ptp(centres, axis=0).max()
    else:
        height, width = picture.shape[:2]
        centre = np.array([width, height]) / 2
        side_px = max(width, height)
    _, jpeg = cv2.imencode(".jpg", close_up(picture, centre, side_px, CLOSE_UP_PX))
    return jpeg.tobytes()


class _Course(NamedTuple):
    """All arenas' trials on the frames of the whole result. Arrays are (frames, animals)."""

    results: Results
    places: np.ndarray  # NaN outside a trial
    distances: np.ndarray
    tracked_s: np.ndarray

    @classmethod
    def of(cls, results: Results, trials: list[Measures]) -> _Course:
        shape = (len(results.frames), results.animals)
        course = cls(results, np.full(shape, np.nan, complex), np.zeros(shape), np.zeros(shape))
        for trial in trials:
            cells = np.ix_(trial.track.clock.frames - results.frames[0], trial.track.animals)
            course.places[cells] = trial.track.centres
            course.distances[cells] = trial.distances
            course.tracked_s[cells] = trial.tracked_s
        return course


def overview(
    results: Results, trials: list[Measures], zones: Borders, backdrop: np.ndarray | None, unit: str
) -> bytes:
    """Trajectories and occupancy, above speed and confidence. `backdrop` is a grey frame of the video."""
    course = _Course.of(results, trials)
    figure = Figure(FIGURE_INCHES, dpi=FIGURE_DPI)
    figure.subplots_adjust(**FIGURE_MARGINS)
    axes = figure.subplot_mosaic(PANELS, height_ratios=PANEL_HEIGHTS)  # type: ignore[arg-type]

    width, height = _picture_size(course, backdrop)
    extent = _Extent.of(width, height)
    if backdrop is not None:
        _draw_backdrop(axes["paths"], backdrop, extent)
    _draw_paths(axes["paths"], course)
    _draw_occupancy(axes["occupancy"], course, width, height)
    for name, title, colour in (("paths", "Trajectories", "black"), ("occupancy", "Occupancy", "white")):
        _draw_zones(axes[name], zones, colour)
        axes[name].set(
            title=f"{title} (px)",
            xlim=(extent.left, extent.right),
            ylim=(extent.bottom, extent.top),
            aspect=1 / results.pixel_aspect,
        )
    _draw_time_courses(axes["speed"], axes["confidence"], course, unit)

    content = io.BytesIO()
    figure.savefig(content, format="jpeg", pil_kwargs={"quality": JPEG_QUALITY})
    return content.getvalue()


def _picture_size(course: _Course, backdrop: np.ndarray | None) -> tuple[float, float]:
    """The width and height of the video. Without one, they reach as far as the animals went."""
    if backdrop is not None:
        height, width = backdrop.shape
        return width, height
    seen_places = course.places[np.isfinite(course.places)]
    return seen_places.real.max(initial=1) + 1, seen_places.imag.max(initial=1) + 1


def _line_colour(animal: int) -> np.ndarray:
    blue, green, red = colour_of(animal)
    return LINE_BRIGHTNESS * np.array([red, green, blue]) / WHITE


def _draw_backdrop(axes: Axes, backdrop: np.ndarray, extent: _Extent) -> None:
    scale = min(1, MAX_BACKDROP_PX / max(backdrop.shape))
    small = cv2.resize(backdrop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    axes.imshow(small, "gray", vmin=0, vmax=WHITE, alpha=BACKDROP_OPACITY, extent=extent)


def _draw_paths(axes: Axes, course: _Course) -> None:
    frame_step = course.places.size // MAX_PATH_POINTS + 1
    for animal, path in enumerate(course.places[::frame_step].T):
        axes.plot(path.real, path.imag, color=_line_colour(animal), linewidth=PATH_WIDTH_PT)


def _draw_occupancy(axes: Axes, course: _Course, width: float, height: float) -> None:
    extent = _Extent.of(width, height)
    longer_side = max(width, height)
    rows = max(1, round(OCCUPANCY_CELLS * height / longer_side))
    columns = max(1, round(OCCUPANCY_CELLS * width / longer_side))
    seen = np.isfinite(course.places)
    time_s, _, _ = np.histogram2d(
        course.places.imag[seen],
        course.places.real[seen],
        bins=(rows, columns),
        range=((extent.top, extent.bottom), (extent.left, extent.right)),
        weights=course.tracked_s[seen],
    )
    brightest_s = np.quantile(time_s[time_s > 0], OCCUPANCY_TOP_QUANTILE) if time_s.any() else 1
    heat_map = axes.imshow(time_s, "magma", vmin=0, vmax=brightest_s, extent=extent)
    axes.figure.colorbar(heat_map, label="seconds", extend="max", shrink=COLOUR_BAR_HEIGHT)


def _draw_zones(axes: Axes, zones: Borders, colour: str) -> None:
    for name, shapes in zones.items():
        outlines = [shape.outline() for shape in shapes]
        axes.add_collection(PolyCollection(outlines, facecolor="none", edgecolor=colour, linestyle="--"))
        if outlines:
            x, y = min(outline.min(axis=0).tolist() for outline in outlines)
            axes.text(x, y, name, color=colour, va="bottom", parse_math=False, clip_on=True)


def _draw_time_courses(speed_axes: Axes, confidence_axes: Axes, course: _Course, unit: str) -> None:
    """Each sample shows the mean speed and the least confidence of a stretch of frames."""
    results = course.results
    frame_count = len(course.places)
    samples = min(MAX_TIME_SAMPLES, frame_count // FRAMES_PER_SAMPLE + 1)
    first_frames = np.unique(np.linspace(0, frame_count, samples, endpoint=False).astype(int))
    distances = np.add.reduceat(course.distances, first_frames)
    tracked_s = np.add.reduceat(course.tracked_s, first_frames)
    confidences = np.minimum.reduceat(results.column("confidence"), first_frames)

    labels = [f"animal {animal}" for animal in range(results.animals)]
    if results.animals > MAX_ANIMAL_LINES:
        labels = ["mean of all animals"]
        distances = distances.mean(axis=1, keepdims=True)
        tracked_s = tracked_s.mean(axis=1, keepdims=True)
        confidences = confidences.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):  # an absent animal has no speed
        speeds = distances / tracked_s

    times_s = results.times_s[first_frames]
    for line, label in enumerate(labels):
        colour = _line_colour(line)
        speed_axes.plot(times_s, speeds[:, line], color=colour, linewidth=1, label=label)
        confidence_axes.plot(times_s, confidences[:, line], color=colour, linewidth=1)
    speed_axes.set(ylabel=f"speed, {unit}/s", ylim=(0, None))
    confidence_axes.set(ylabel="least\nconfidence", xlabel="time, s", ylim=CONFIDENCE_RANGE)
    if results.animals > 1:
        speed_axes.legend(
            ncols=MAX_ANIMAL_LINES,
            fontsize=LEGEND_FONT_PT,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            frameon=False,
        )

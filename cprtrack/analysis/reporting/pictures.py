"""A video's pictures for the report, as JPEG or PNG bytes."""

import io
from collections.abc import Mapping

import cv2
import numpy as np
from matplotlib.figure import Figure

from cprtrack.analysis.doubts import Doubt
from cprtrack.analysis.measures import Measures
from cprtrack.imaging.arenas import Shape
from cprtrack.imaging.drawing import close_up, colour_of, draw_poses, in_colour
from cprtrack.results.table import Results
from cprtrack.sources.seeking import FrameReader

TILE_PX = 220
MOST_POINTS = 30_000  # of all trajectories together
CELLS, SAMPLES = 48, 400  # across the occupancy map, and along the plots against time
NAMED = 10  # animals, at most, that get a line of their own


def doubtful_frame(reader: FrameReader, results: Results, doubt: Doubt) -> bytes:
    picture, poses = in_colour(reader.image(doubt.worst)), results.at(doubt.worst)
    draw_poses(picture, results.body, poses)
    own = poses.poses[list(doubt.animals)]
    own = own[np.isfinite(own[:, 0])]
    centre, side = np.array(picture.shape[1::-1]) / 2, max(picture.shape)
    if len(own):
        centre, side = (
            own[:, :2].mean(axis=0),
            2.5 * np.exp(own[:, 3].max()) + np.ptp(own[:, :2], axis=0).max(),
        )
    return cv2.imencode(".jpg", close_up(picture, centre, side, TILE_PX))[1].tobytes()


def overview(measures: Measures, backdrop: np.ndarray | None, zones: Mapping[str, Shape]) -> bytes:
    """Trajectories and occupancy, above speed and confidence."""
    figure = Figure((11, 7.6), dpi=90)
    figure.subplots_adjust(0.07, 0.07, 0.97, 0.95, 0.15, 0.4)
    axes = figure.subplot_mosaic("PO;SS;CC", height_ratios=(3.2, 1, 0.7))
    results, places = measures.results, measures.places
    colours = [0.8 * np.array(colour_of(animal)[::-1]) / 255 for animal in range(results.animals)]
    seen = np.isfinite(places)
    far = (
        backdrop.shape[::-1]
        if backdrop is not None
        else [np.max(p, where=seen, initial=1) + 1 for p in (places.real, places.imag)]
    )
    box = (-0.5, far[0] - 0.5, far[1] - 0.5, -0.5)
    if backdrop is not None:
        small = cv2.resize(
            backdrop, None, fx=(k := min(1, 600 / max(far))), fy=k, interpolation=cv2.INTER_AREA
        )
        axes["P"].imshow(small, "gray", vmin=0, vmax=255, alpha=0.55, extent=box)
    for path, colour in zip(places[:: places.size // MOST_POINTS + 1].T, colours, strict=True):
        axes["P"].plot(path.real, path.imag, color=colour, linewidth=0.8)
    cells = [max(1, round(CELLS * side / max(far))) for side in far[::-1]]
    time_s = np.histogram2d(
        places.imag[seen], places.real[seen], cells, (box[:1:-1], box[:2]), weights=measures.seconds[seen]
    )[0]
    top = np.quantile(time_s[time_s > 0], 0.98) if time_s.any() else 1
    heat = axes["O"].imshow(time_s, "magma", vmin=0, vmax=top, extent=box)
    figure.colorbar(heat, label="seconds", extend="max", shrink=0.8)
    for key, title, ink in (("P", "Trajectories (px)", "black"), ("O", "Occupancy (px)", "white")):
        axes[key].set(title=title, xlim=box[:2], ylim=box[2:], aspect=1 / results.pixel_aspect)
        for name, shape in zones.items():
            axes[key].fill(*shape.outline().T, fill=False, edgecolor=ink, linestyle="--")
            left, top = shape.bounds()[0]
            axes[key].text(left, top, name, color=ink, va="bottom", parse_math=False, clip_on=True)
    firsts = np.unique(
        np.linspace(0, len(places), min(SAMPLES, len(places) // 5 + 1), endpoint=False).astype(int)
    )
    distance, seconds = (np.add.reduceat(each, firsts) for each in (measures.distances, measures.seconds))
    confidence = np.minimum.reduceat(results.array("confidence")[..., 0], firsts)
    if results.animals > NAMED:
        distance, seconds, confidence = (
            a.mean(axis=1, keepdims=True) for a in (distance, seconds, confidence)
        )
    with np.errstate(invalid="ignore"):
        for key, values in (("S", distance / seconds), ("C", confidence)):
            for animal, own in enumerate(values.T):
                label = f"animal {animal}" if results.animals <= NAMED else "mean of all animals"
                axes[key].plot(results.times_s[firsts], own, color=colours[animal], linewidth=1, label=label)
    axes["S"].set(ylabel=f"speed, {measures.unit}/s", ylim=(0, None))
    axes["C"].set(ylabel="least\nconfidence", xlabel="time, s", ylim=(0, 1.05))
    if results.animals > 1:
        axes["S"].legend(ncols=NAMED, fontsize=7, loc="lower left", bbox_to_anchor=(0, 1), frameon=False)
    figure.savefig(content := io.BytesIO(), format="jpeg", pil_kwargs={"quality": 85})
    return content.getvalue()

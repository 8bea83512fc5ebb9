"""Cut the tracks of one arena into tracklets, a page of frames at a time.

A track is cut where it is lost, where it takes a surprising step, where it could have changed places with
another, where it joins or leaves another on one body, and at the end of each page. A needless cut costs only
time. All weights are empirical.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import copy_row, helper, kernel
from cprtrack.passes.whole_video import links
from cprtrack.passes.whole_video.links import link_cost, miss_lengths
from cprtrack.pose.algebra import ANGLE, LOG_LENGTH, X
from cprtrack.pose.bodies import blob_centre
from cprtrack.records import Status

NONE = -1  # in place of a tracklet or a track

VELOCITY_SMOOTHING_S = 0.06
MAX_VELOCITY_STEP_S = 0.5  # a step that takes longer says nothing of the velocity

MAX_USUAL_MISS_LENGTHS = 0.4
MIN_SURE_SWAP_COST = 14.0  # two tracks that are easier to swap are cut
ONE_BODY_LENGTHS = 0.12  # two tracks that are this close may be on one body
CUT_SPACING_FRAMES = 2  # to each side; of these frames, only the one with the easiest swap is cut

# A still animal shows the same view again and again, and a misleading one must not add up.
INDEPENDENT_VIEW_S = 1.0
INDEPENDENT_VIEW_LENGTHS = 0.3
CONTACT_VIEW_SHARE = 0.2  # a view counts for so much where another animal may be in it


class Page(NamedTuple):
    """The rows of a few consecutive frames. The first two axes of each array are (frames, tracks)."""

    first_frame: int
    times_s: np.ndarray  # (frames,)
    poses: np.ndarray
    status: np.ndarray
    confidence: np.ndarray
    features: np.ndarray  # (frames, tracks, F) float32; see `recognition.features_of`

    @property
    def frames(self) -> range:
        return range(self.first_frame, self.first_frame + len(self.times_s))

    def of_tracks(self, tracks: np.ndarray) -> Page:
        rows = (self.poses, self.status, self.confidence, self.features)
        return Page(self.first_frame, self.times_s, *(array.take(tracks, axis=1) for array in rows))


class Tracklets(NamedTuple):
    """Each array has a row for each tracklet. They are in the order of their first frames."""

    first: np.ndarray  # (T, SIGHTING_COLUMNS)
    last: np.ndarray
    features: np.ndarray  # (T, F) the mean
    views: np.ndarray  # (T,) how many independent views that mean is of
    forward_lengths: np.ndarray  # (T,) the distance travelled head first, less that tail first

    @classmethod
    def joined(cls, parts: Sequence[Tracklets]) -> Tracklets:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def of(self, rows: np.ndarray | slice) -> Tracklets:
        return Tracklets(*(array[rows] for array in self))

    @property
    def size(self) -> int:
        return len(self.views)


class Cutter:
    """Give it the pages in order."""

    def __init__(self, tracks: int):
        self._latest = np.full((tracks, links.SIGHTING_COLUMNS), np.nan)  # each track's last sighting

    def cut(self, page: Page) -> tuple[Tracklets, np.ndarray]:
        """The page's tracklets, and the scatter (F, F) of its views about their tracklets' means."""
        sightings, earlier = _sight(page, self._latest)
        starts = _find_starts(sightings, earlier)
        *fields, deviations = _summarise(page, sightings, earlier, starts)
        return Tracklets(*fields), deviations.T @ deviations


@kernel
def _sight(page: Page, latest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's sighting, or NaN if it is not measured, and its track's last sighting before that frame.

    Both are (frames, tracks, SIGHTING_COLUMNS). `latest` is brought up to date.
    """
    frames, tracks = page.status.shape
    sightings = np.full((frames, tracks, links.SIGHTING_COLUMNS), np.nan)
    earlier = np.empty_like(sightings)
    for frame in range(frames):
        for track in range(tracks):
            pose = page.poses[frame, track]
            now = sightings[frame, track]
            before = latest[track]
            copy_row(before, earlier[frame, track])
            if page.status[frame, track] >= Status.PREDICTED or np.isnan(pose[X]):
                continue
            centre = blob_centre(pose)
            now[links.TIME_S] = page.times_s[frame]
            now[links.X_PX] = centre.real
            now[links.Y_PX] = centre.imag
            now[links.HEADING] = pose[ANGLE]
            now[links.LENGTH_PX] = np.exp(pose[LOG_LENGTH])
            now[links.TRACK] = track
            now[links.FRAME] = page.first_frame + frame
            now[links.DOUBT] = 1 - page.confidence[frame, track]
            _set_velocity(now, before)
            copy_row(now, before)
    return sightings, earlier


@helper
def _set_velocity(now: np.ndarray, before: np.ndarray) -> None:
    elapsed_s = now[links.TIME_S] - before[links.TIME_S]
    is_known = elapsed_s < MAX_VELOCITY_STEP_S and miss_lengths(before, now) < 1
    for place, velocity in ((links.X_PX, links.X_PX_PER_S), (links.Y_PX, links.Y_PX_PER_S)):
        travel = now[place] - before[place] + VELOCITY_SMOOTHING_S * before[velocity]
        now[velocity] = travel / (elapsed_s + VELOCITY_SMOOTHING_S) if is_known else 0.0


@helper
def _follows_on(before: np.ndarray, now: np.ndarray) -> bool:
    """Whether two sightings of a track are a usual step apart, in consecutive frames."""
    return (
        now[links.FRAME] == before[links.FRAME] + 1
        and miss_lengths(before, now) < MAX_USUAL_MISS_LENGTHS
        and np.cos(now[links.HEADING] - before[links.HEADING]) > 0
    )


@kernel
def _find_starts(sightings: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """(frames, tracks): whether a tracklet begins with this row, if it is measured."""
    frames, tracks, _ = sightings.shape
    starts = np.zeros((frames, tracks), np.bool_)
    swap_costs, partners = _easiest_swaps(sightings, earlier)
    is_doubled = _doubled(sightings)
    for frame in range(frames):
        around = swap_costs[max(0, frame - CUT_SPACING_FRAMES) : frame + CUT_SPACING_FRAMES + 1]
        for track in range(tracks):
            partner = partners[frame, track]
            is_break = frame == 0 or not _follows_on(earlier[frame, track], sightings[frame, track])
            is_break |= is_doubled[frame, track] != is_doubled[frame - 1, track]
            if is_break or (partner != NONE and swap_costs[frame, track] <= around[:, track].min()):
                starts[frame, track] = True
                if partner != NONE:
                    starts[frame, partner] = True
    return starts


@helper
def _doubled(sightings: np.ndarray) -> np.ndarray:
    """(frames, tracks): whether another track may be on the same body. Either may be the one that stays."""
    frames, tracks, _ = sightings.shape
    is_doubled = np.zeros((frames, tracks), np.bool_)
    for frame, now in enumerate(sightings):
        for b in range(tracks):
            max_squared_gap = (ONE_BODY_LENGTHS * now[b, links.LENGTH_PX]) ** 2
            for a in range(b):
                gap_x = now[a, links.X_PX] - now[b, links.X_PX]
                gap_y = now[a, links.Y_PX] - now[b, links.Y_PX]
                if gap_x**2 + gap_y**2 < max_squared_gap:
                    is_doubled[frame, a] = is_doubled[frame, b] = True
    return is_doubled


@helper
def _easiest_swaps(sightings: np.ndarray, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the least cost of a swap with another track just before it, and that track or `NONE`."""
    frames, tracks, _ = sightings.shape
    swap_costs = np.full((frames, tracks), MIN_SURE_SWAP_COST)
    partners = np.full((frames, tracks), NONE)
    for frame in range(frames):
        now = sightings[frame]
        before = earlier[frame]
        for a in range(tracks):
            if np.isnan(now[a, links.FRAME]):
                continue
            own_cost = link_cost(before[a], now[a])
            for b in range(tracks):
                is_measured = not np.isnan(now[b, links.FRAME])
                was_just_measured = before[b, links.FRAME] + 1 == now[a, links.FRAME]
                if b == a or not (is_measured or was_just_measured):
                    continue
                cost = link_cost(before[b], now[a]) - own_cost
                if cost > MIN_SURE_SWAP_COST:
                    continue
                # A track that has just been lost may have left its animal to this one.
                if is_measured:
                    cost += link_cost(before[a], now[b]) - link_cost(before[b], now[b])
                for track, partner in ((a, b), (b, a)):
                    if cost < swap_costs[frame, track]:
                        swap_costs[frame, track] = cost
                        partners[frame, track] = partner
    return swap_costs, partners


@kernel
def _summarise(
    page: Page, sightings: np.ndarray, earlier: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fields of `Tracklets`, and each row's weighted deviation (rows, F) from its tracklet's mean."""
    frames, tracks, feature_count = page.features.shape
    rows = frames * tracks
    first = np.empty((rows, links.SIGHTING_COLUMNS))
    last = np.empty((rows, links.SIGHTING_COLUMNS))
    means = np.zeros((rows, feature_count), np.float32)
    views = np.zeros(rows)
    forward_lengths = np.zeros(rows)
    deviations = np.zeros((rows, feature_count), np.float32)
    open_tracklets = np.full(tracks, NONE)
    count = 0
    for frame in range(frames):
        for track in range(tracks):
            now = sightings[frame, track]
            before = earlier[frame, track]
            if np.isnan(now[links.FRAME]):
                continue
            if starts[frame, track]:
                open_tracklets[track] = count
                copy_row(now, first[count])
                count += 1
            tracklet = open_tracklets[track]
            copy_row(now, last[tracklet])

            step = complex(now[links.X_PX] - before[links.X_PX], now[links.Y_PX] - before[links.Y_PX])
            step /= now[links.LENGTH_PX]
            if not starts[frame, track]:
                forward_lengths[tracklet] += (step * np.exp(-1j * now[links.HEADING])).real
            weight = page.confidence[frame, track] * _novelty(
                now[links.TIME_S] - before[links.TIME_S], abs(step)
            )
            if page.status[frame, track] == Status.CONTACT:
                weight *= CONTACT_VIEW_SHARE
            if not weight > 0:
                continue

            # This is Welford's way to keep a weighted mean and scatter.
            share = weight / (views[tracklet] + weight)
            scale = np.sqrt(views[tracklet] * share)
            views[tracklet] += weight
            for index in range(feature_count):
                deviation = page.features[frame, track, index] - means[tracklet, index]
                means[tracklet, index] += share * deviation
                deviations[frame * tracks + track, index] = scale * deviation
    return (
        first[:count].copy(),
        last[:count].copy(),
        means[:count].copy(),
        views[:count].copy(),
        forward_lengths[:count].copy(),
        deviations,
    )


@helper
def _novelty(elapsed_s: float, step_lengths: float) -> float:
    """How far a view is independent of the track's last, from 0 to 1. A first view is wholly so."""
    novelty = elapsed_s / INDEPENDENT_VIEW_S + step_lengths / INDEPENDENT_VIEW_LENGTHS
    return novelty if novelty < 1 else 1.0

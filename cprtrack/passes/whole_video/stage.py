"""The pass itself: it reads a chapter ahead, has that settled, and rewrites its frames."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from cprtrack.passes.whole_video.chapters import Chapters, Verdict
from cprtrack.passes.whole_video.recognition import features_of
from cprtrack.passes.whole_video.tracklets import NONE, Page
from cprtrack.pose.bodies import turned_round
from cprtrack.pose.reach import Reach
from cprtrack.records import Event, Poses, Status

PAGE_S = 1.0
MAX_PAGE_FRAMES = 64
# A chapter ends when it has either of these, and at least `MIN_CHAPTER_PAGES`.
CHAPTER_PAGES = 400
CHAPTER_TRACKLETS = 16_000
MIN_CHAPTER_PAGES = 12
SETTLED_SHARE = 0.85  # of a chapter; the rest is its look ahead

MIN_AT_STAKE_S = 0.03  # for an event: about one row
# A chapter lists only its weightiest events: these few, and more for its length.
FEW_EVENTS = 10
MORE_EVENTS_PER_S = 0.2


class WholeVideo:
    """Settles identities, and head and tail, in each arena.

    `arena_of_animal` (A,) gives each animal's arena. `opposite_points` gives, for each keypoint, the one
    whose place it takes when an animal is turned round. Those with None then become unknown.
    """

    def __init__(self, arena_of_animal: np.ndarray, opposite_points: Sequence[int | None] = ()):
        self._animals_of_arena = [
            np.flatnonzero(arena_of_animal == arena) for arena in np.unique(arena_of_animal)
        ]
        self._animals = len(arena_of_animal)
        self._opposite_points = opposite_points

    def revise(self, video: Iterable[Poses]) -> Iterator[Poses]:
        reach = Reach(self._animals)
        unrevised = iter(video)
        for verdict in self._verdicts(video):
            frames = len(verdict.tracks)
            for index, poses in enumerate(islice(unrevised, frames)):
                revised = reach.enforce(self._rewritten(poses, verdict, index))
                if index == frames - 1:
                    revised = replace(revised, events=(*revised.events, *verdict.events))
                yield revised

    def _verdicts(self, video: Iterable[Poses]) -> Iterator[Verdict]:
        """One for each chapter, on the animals of all arenas."""
        arenas = [Chapters(len(animals)) for animals in self._animals_of_arena]
        pages: list[_PageSize] = []
        for page in _pages(video):
            tracklets = 0
            for chapters, animals in zip(arenas, self._animals_of_arena, strict=True):
                tracklets += chapters.add(page.of_tracks(animals))
            pages.append(_PageSize(page.frames, np.ptp(page.times_s), tracklets))
            is_full = (
                len(pages) >= CHAPTER_PAGES or sum(size.tracklets for size in pages) >= CHAPTER_TRACKLETS
            )
            if is_full and len(pages) >= MIN_CHAPTER_PAGES:
                settled = int(SETTLED_SHARE * len(pages))
                yield self._settle(arenas, pages[:settled])
                del pages[:settled]
        if pages:
            yield self._settle(arenas, pages)

    def _settle(self, arenas: list[Chapters], pages: list[_PageSize]) -> Verdict:
        frames = range(pages[0].frames.start, pages[-1].frames.stop)
        shape = (len(frames), self._animals)
        whole = Verdict.empty(shape)
        events = []
        for chapters, animals in zip(arenas, self._animals_of_arena, strict=True):
            own = chapters.settle(len(pages), frames)
            whole.tracks[:, animals] = np.where(own.tracks == NONE, NONE, animals[own.tracks])
            whole.is_bridge[:, animals] = own.is_bridge
            whole.is_turned[:, animals] = own.is_turned
            whole.identity_confidence[:, animals] = own.identity_confidence
            events += [
                replace(event, animals=tuple(animals[list(event.animals)].tolist())) for event in own.events
            ]
        whole.events.extend(_weightiest(events, sum(size.duration_s for size in pages)))
        return whole

    def _rewritten(self, poses: Poses, verdict: Verdict, index: int) -> Poses:
        """One frame, with its rows in the order of identities."""
        tracks = verdict.tracks[index]
        revised = replace(
            poses.of_rows(tracks),
            identity_confidence=verdict.identity_confidence[index],
            events=tuple(event for event in poses.events if event.kind != "heading"),  # these are settled now
        )
        is_absent = (tracks == NONE) | (verdict.is_bridge[index] & (revised.status != Status.PREDICTED))
        revised = revised.without(is_absent)
        for animal in verdict.is_turned[index].nonzero()[0]:
            self._turn_round(revised, animal)
        return revised

    def _turn_round(self, poses: Poses, animal: int) -> None:
        poses.poses[animal] = turned_round(poses.poses[animal])
        if poses.points is not None:
            old_points = poses.points[animal].copy()
            poses.points[animal] = np.nan
            for point, opposite in enumerate(self._opposite_points):
                if opposite is not None:
                    poses.points[animal, point] = old_points[opposite]


class _PageSize(NamedTuple):
    frames: range
    duration_s: float
    tracklets: int


def _pages(video: Iterable[Poses]) -> Iterator[Page]:
    frames: list[Poses] = []
    for poses in video:
        if frames and (poses.time_s - frames[0].time_s >= PAGE_S or len(frames) == MAX_PAGE_FRAMES):
            yield _page_of(frames)
            frames = []
        frames.append(poses)
    if frames:
        yield _page_of(frames)


def _page_of(frames: list[Poses]) -> Page:
    poses = np.array([each.poses for each in frames], float)
    looks = [each.looks for each in frames if each.looks is not None]
    return Page(
        first_frame=frames[0].frame,
        times_s=np.array([each.time_s for each in frames], float),
        poses=poses,
        status=np.array([each.status for each in frames], np.int64),
        confidence=np.array([each.confidence for each in frames], float),
        features=features_of(poses, np.array(looks) if looks else None),
    )


def _weightiest(events: list[Event], duration_s: float) -> list[Event]:
    ranked = sorted(events, key=lambda event: -(event.at_stake_s or 0))
    listed = ranked[: FEW_EVENTS + round(MORE_EVENTS_PER_S * duration_s)]
    return [event for event in listed if (event.at_stake_s or 0) >= MIN_AT_STAKE_S]

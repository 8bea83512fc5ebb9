"""Say in plain words what went badly in a run, and what to do. Each matter is said once, for all animals."""

from collections.abc import Sequence
from dataclasses import dataclass

from cprtrack.results.coverage import LONG_LOSS_S, LOW_CONFIDENCE, AnimalCoverage, Coverage

MOST = 0.5  # the share of the rows, or of the frames, from which a trouble is worth a word
MIN_IDENTITY_ACCURACY = 0.9
MAX_LISTED = 3  # of animals or of times, in one sentence

NOTHING_TRACKED = "Nothing was tracked: no animal was found in any frame."
_LONG_LOSS = f"lost for {LONG_LOSS_S:g} s or more"
_SHOW_THE_ANIMAL = "See what `cprtrack check` shows; if it misses the animal, show it with --clicks."
_OTHER_RIG = "The model may be of another rig: track without --model, or add labels from this one."


@dataclass(frozen=True)
class Circumstances:
    """What the sentences need to know besides the rows."""

    model_is_given: bool = False
    arena_names: Sequence[str] = ()  # each animal's; empty if the arenas have no names
    has_hidden_zones: bool = False  # then only the report can tell a loss from a stay in one


def concerns_of(coverage: Coverage, circumstances: Circumstances, dropped_frames: int = 0) -> list[str]:
    """`dropped_frames` are those that a live run had no time for."""
    teller = _Teller(coverage, circumstances, dropped_frames)
    if not any(animal.found_rows for animal in coverage.animals):
        return [f"{NOTHING_TRACKED} {teller.advice}"]
    matters = (
        "" if circumstances.has_hidden_zones else teller.hardly_found(),
        "" if circumstances.has_hidden_zones else teller.long_losses(),
        teller.low_confidence(),
        teller.knocks(),
        teller.dropped(),
    )
    return [matter for matter in matters if matter]


def subject_of(names: list[str], animal_count: int) -> str:
    """The start of a sentence about these animals, of so many."""
    if animal_count == 1:
        return "The animal was"
    if len(names) == animal_count:
        return f"All {animal_count} animals were"
    return f"Animal {names[0]} was" if len(names) == 1 else f"Animals {listed(names)} were"


def span_text(start_s: float, end_s: float) -> str:
    return f"from {start_s:.1f} s to {end_s:.1f} s"


def long_loss(subject: str, longest: str) -> str:
    return (
        f"{subject} {_LONG_LOSS} (longest: {longest}). "
        "The measures leave that time out. Look in the video whether it was hidden or missed."
    )


def is_about_a_long_loss(concern: str) -> bool:
    return _LONG_LOSS in concern


def is_about_some_animals(concern: str) -> bool:
    """Whether it names them, as `_Teller` does where others are fine."""
    return concern.startswith(("Animal ", "Animals "))


def identity_concerns(accuracy: float | None) -> list[str]:
    """`accuracy` is the estimated share of the rows that have the right identity."""
    if accuracy is None or accuracy >= MIN_IDENTITY_ACCURACY:
        return []
    return [
        f"The animals cannot be told apart for sure: an estimated {1 - accuracy:.0%} of the rows are of "
        "another animal than their number says. Measures of the whole group hold. For those of one animal, "
        "review the events, or keep to the rows with a high identity_confidence."
    ]


class _Teller:
    """Each public method gives the sentences on one matter, or an empty text if all is well."""

    def __init__(self, coverage: Coverage, circumstances: Circumstances, dropped_frames: int):
        self._coverage = coverage
        self._arena_names = circumstances.arena_names
        self._dropped_frames = dropped_frames
        self._searched_frames = max(1, coverage.frames - dropped_frames)
        self._animals = dict(enumerate(coverage.animals))
        self.advice = _OTHER_RIG if circumstances.model_is_given else _SHOW_THE_ANIMAL

    def hardly_found(self) -> str:
        rare = [number for number, animal in self._animals.items() if self._is_rare(animal)]
        if not rare:
            return ""
        most_rows = max(self._animals[number].found_rows for number in rare)
        limit = "only" if len(rare) == 1 else "at most"
        how_often = f"found in {limit} {most_rows:.0f} of {self._searched_frames} frames"
        if most_rows == 0:
            how_often = "never found"
        return f"{self._subject(rare)} {how_often}. {self._advice_on_rare(rare)}"

    def long_losses(self) -> str:
        lost = [
            number
            for number, animal in self._animals.items()
            if animal.longest_loss_s >= LONG_LOSS_S and animal.found_rows
        ]
        if not lost:
            return ""
        worst = max(lost, key=lambda number: self._animals[number].longest_loss_s)
        start_s = self._animals[worst].longest_loss_start_s
        span = span_text(start_s, start_s + self._animals[worst].longest_loss_s)
        longest = span if len(lost) == 1 else f"animal {self._name(worst)}, {span}"
        return long_loss(self._subject(lost), longest)

    def low_confidence(self) -> str:
        unsure = [
            number
            for number, animal in self._animals.items()
            if animal.unsure_rows > MOST * animal.found_rows
        ]
        if not unsure:
            return ""
        return (
            f"{self._subject(unsure)} mostly tracked with a confidence under {LOW_CONFIDENCE}, "
            f"so many poses may be wrong. {self.advice}"
        )

    def knocks(self) -> str:
        if not self._coverage.knocks_s:
            return ""
        times = listed([f"{time_s:.1f} s" for time_s in self._coverage.knocks_s])
        return (
            f"The camera moved at {times}. Arenas, zones and measures follow it, "
            "but the positions in the CSV are those in the picture as it then was."
        )

    def dropped(self) -> str:
        if self._dropped_frames <= MOST * self._coverage.frames:
            return ""
        return (
            "Most frames were dropped for lack of time. Ask the camera for a smaller --size or a lower --fps."
        )

    def _is_rare(self, animal: AnimalCoverage) -> bool:
        return animal.found_rows < MOST * self._searched_frames

    def _advice_on_rare(self, rare: list[int]) -> str:
        if len(rare) == len(self._animals):
            return self.advice
        if self._arena_names:
            return f"That is as it should be where an arena is empty. {_SHOW_THE_ANIMAL}"
        return f"If there are fewer than {len(self._animals)} animals, correct --animals. {_SHOW_THE_ANIMAL}"

    def _subject(self, numbers: list[int]) -> str:
        return subject_of([self._name(number) for number in numbers], len(self._animals))

    def _name(self, number: int) -> str:
        return f"{number} in {self._arena_names[number]}" if self._arena_names else str(number)


def listed(words: list[str]) -> str:
    if len(words) > MAX_LISTED:
        words = [*words[:MAX_LISTED], f"{len(words) - MAX_LISTED} more"]
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last

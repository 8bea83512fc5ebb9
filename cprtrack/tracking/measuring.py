"""The settings of a recipe that say what to measure (docs/studies.md). None of them changes a pose."""

import ast
from typing import Annotated

from msgspec import Meta, Struct

from cprtrack._util.formulas import parse_formula
from cprtrack.imaging.zones import ZoneText

Positive = Annotated[float, Meta(gt=0, le=1e9)]
Degrees = Annotated[float, Meta(gt=0, le=180)]
ZONE_KEYS = ("zones", "hidden_zones", "object_zones")
TABLE_KEYS = ("epochs", "plate_map")  # they name files that a report reads
# The keys whose numbers are pixels of some video, and so follow the camera.
DRAWN_KEYS = ("arena", "holes", "regions", "wells", *ZONE_KEYS, "px_per_cm")
MIN_ALTERNATION_ARMS = 3


class Thresholds(Struct, frozen=True, forbid_unknown_fields=True):
    """Where each behaviour begins. Lengths are body lengths, so that they hold for any size and camera."""

    freezing_percent: Positive = 1.5  # of the animal's pixels
    min_freezing_s: Positive = 1.0
    immobile_lengths_per_s: Positive = 0.25
    min_immobile_s: Positive = 0.5
    running_lengths_per_s: Positive = 1.5
    min_running_s: Positive = 0.3
    turn_deg: Degrees = 45.0
    reach_lengths: Positive = 0.25  # from a nose to an object, or to another nose
    facing_deg: Degrees = 45.0
    following_lengths: Positive = 1.5  # from the follower's nose to the leader's tail base
    swimming_lengths_per_s: Positive = 1.0
    tail_beat_deg: Degrees = 15.0  # a smaller swing of the tail is taken for jitter


class Measuring(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    drawn_on: str | None = None
    own_keys: tuple[str, ...] = ()  # those set for this video alone, as by its row of a sheet
    px_per_cm: Positive | None = None
    zones: tuple[str, ...] = ()
    hidden_zones: tuple[str, ...] = ()
    object_zones: tuple[str, ...] = ()
    point: str | None = None  # what must be in a zone: "centre", "body" or a keypoint
    zone_points: dict[str, str] = {}  # the same for single zones, by their names
    duration_s: Positive | None = None
    until_zone: str | None = None
    bin_s: Positive = 60.0
    epochs: str | None = None
    plate_map: str | None = None
    alternation: tuple[str, ...] = ()  # the zones that are a maze's arms
    indices: dict[str, str] = {}  # formulas, by the name of their column
    thresholds: Thresholds = Thresholds()

    def __post_init__(self) -> None:
        if 0 < len(set(self.alternation)) < MIN_ALTERNATION_ARMS:
            raise ValueError(f"alternation needs the names of at least {MIN_ALTERNATION_ARMS} zones")

    def follows_camera(self, key: str) -> bool:
        """A video's own shapes are in its own pixels, unless it also has its own `drawn_on`."""
        return key not in self.own_keys or "drawn_on" in self.own_keys

    def formulas(self) -> dict[str, ast.expr]:
        return {name: parse_formula(text) for name, text in self.indices.items()}

    def zone_names(self, *keys: str) -> list[str]:
        """Each name once, of these kinds of zone or else of all."""
        texts = [text for key in keys or ZONE_KEYS for text in getattr(self, key)]
        return list(dict.fromkeys(ZoneText.parse(text).name for text in texts))


MEASURING_KEYS = Measuring.__struct_fields__

"""How large a model is, and how it is trained."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from cprtrack.errors import InputError

Margin = Annotated[float, Meta(ge=0, le=2)]  # in body lengths


class CascadeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The size of one cascade, and how it is fitted. The capital letters are the paper's."""

    # N*: the initial poses to learn from.
    samples: Annotated[int, Meta(ge=16, le=2_000_000)] = 32_000
    # T: at most this many phases.
    phases: Annotated[int, Meta(ge=1, le=8192)] = 12
    # The ferns in each phase. A random search keeps only one.
    ferns: Annotated[int, Meta(ge=1, le=4096)] = 48
    # S: the tests in each fern.
    depth: Annotated[int, Meta(ge=1, le=5)] = 5
    # R: the candidates for each fern in a random search, or for each test in a greedy one.
    tries: Annotated[int, Meta(ge=1, le=4096)] = 32
    # F: a phase has twice as many control points to choose from.
    features: Annotated[int, Meta(ge=16, le=2048)] = 128
    # How ferns are chosen: see `boosting` and `random_ferns`.
    search: Literal["greedy", "random"] = "greedy"
    # The share of its step that a greedy fern takes.
    rate: Annotated[float, Meta(gt=0, le=1)] = 0.2
    # The samples that one greedy fern is fitted to.
    batch: Annotated[int, Meta(ge=16)] = 4096
    # Control points are spread evenly over each part's ellipse, which is enlarged by this factor,
    enlarge: Annotated[float, Meta(gt=0, le=4)] = 1.1
    # and then by a margin, which shrinks from the first phase's value to the last phase's.
    margin: tuple[Margin, Margin] = (0.35, 0.08)


class TrainingSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings of each cascade in a `CprModel`, and of the samples that they learn from."""

    pose: CascadeSettings = CascadeSettings(phases=14, ferns=40, tries=64, rate=0.35, margin=(0.35, 0.05))
    verifier: CascadeSettings = CascadeSettings(
        phases=3, ferns=128, margin=(0.3, 0.12), rate=0.15, batch=8192
    )
    keypoints: CascadeSettings = CascadeSettings(
        phases=10, ferns=96, tries=64, margin=(0.33, 0.03), rate=0.25
    )
    point_verifier: CascadeSettings | None = CascadeSettings(
        phases=4, ferns=128, margin=(0.35, 0.12), batch=8192
    )
    finder: CascadeSettings = CascadeSettings(phases=1, ferns=192, features=96, margin=(0.2, 0.2))
    # Whether to vary the images, and not only the initial poses.
    augment: bool = True
    # How far an initial pose's heading lies from the truth.
    start_angle_deg: Annotated[float, Meta(gt=0, le=180)] = 70
    # How far its position does, in body widths. None is a mix of near and far.
    start_radius: Annotated[float, Meta(gt=0, le=4)] | None = None
    # Whether to paste other animals in. None does so if any still shows several.
    neighbours: bool | None = None
    # The descriptors that voting may mix.
    descriptors: tuple[str, ...] = ("sift", "shape_context", "correlation")
    # Whether the subject keeps its orientation, as faces do.
    upright: bool = False
    seed: Annotated[int, Meta(ge=0)] = 0


PRESETS = {
    "standard": TrainingSettings(),
    "large": TrainingSettings(
        pose=CascadeSettings(samples=64_000, phases=16, ferns=64, tries=64, rate=0.3, margin=(0.35, 0.05)),
        verifier=CascadeSettings(samples=96_000, phases=4, ferns=128, margin=(0.3, 0.12), batch=8192),
        keypoints=CascadeSettings(samples=96_000, phases=16, ferns=128, tries=64, margin=(0.38, 0.06)),
        point_verifier=CascadeSettings(phases=8, ferns=192, margin=(0.4, 0.12), batch=8192),
    ),
    "paper": TrainingSettings(
        pose=CascadeSettings(
            samples=4000,
            phases=512,
            ferns=1,
            tries=64,
            features=64,
            search="random",
            enlarge=1.66,
            margin=(0, 0),
        ),
        augment=False,
        start_angle_deg=180,
        start_radius=0.5,
    ),
}


def settings_for(preset: str | TrainingSettings, crowded: bool, **changes: Any) -> TrainingSettings:
    """A preset with some fields changed. "auto" is "large" if stills show several animals (`crowded`)."""
    if not isinstance(preset, str):
        return structs.replace(preset, **changes)
    if preset == "auto":
        preset = "large" if crowded else "standard"
    if preset not in PRESETS:
        raise InputError(f"no preset is called {preset!r}; use auto, {', '.join(PRESETS)}")
    return structs.replace(PRESETS[preset], **changes)

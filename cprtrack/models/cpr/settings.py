"""How large a model is, and how it is trained."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from cprtrack.errors import InputError


class CascadeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The letters are the paper's."""

    samples: Annotated[int, Meta(ge=16, le=2_000_000)] = 32_000  # N*
    phases: Annotated[int, Meta(ge=1, le=8192)] = 12  # T
    ferns: Annotated[int, Meta(ge=1, le=4096)] = 48  # per phase; a random search keeps one
    depth: Annotated[int, Meta(ge=1, le=5)] = 5  # S
    tries: Annotated[int, Meta(ge=1, le=4096)] = 32  # R: ferns (random search), or tests per level (greedy)
    features: Annotated[int, Meta(ge=16, le=2048)] = 128  # F; there are twice as many control points
    search: Literal["greedy", "random"] = "greedy"
    rate: Annotated[float, Meta(gt=0, le=1)] = 0.2  # the share of its step that a greedy fern takes
    batch: Annotated[int, Meta(ge=16)] = 4096  # the samples that one greedy fern is fitted to
    # Control points are uniform in each part's ellipse, enlarged by a factor and then by a margin in
    # body lengths, which shrinks from the first phase to the last.
    enlarge: Annotated[float, Meta(gt=0, le=4)] = 1.1
    margin: tuple[Annotated[float, Meta(ge=0, le=2)], Annotated[float, Meta(ge=0, le=2)]] = (0.35, 0.08)


class TrainingSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pose: CascadeSettings = CascadeSettings(phases=14, ferns=40, tries=64, rate=0.35, margin=(0.35, 0.05))
    verifier: CascadeSettings = CascadeSettings(
        phases=3, ferns=128, margin=(0.3, 0.12), rate=0.15, batch=8192
    )
    keypoints: CascadeSettings = CascadeSettings(
        phases=10, ferns=96, tries=64, margin=(0.23, 0.03), rate=0.25
    )
    point_verifier: CascadeSettings | None = CascadeSettings(
        phases=4, ferns=128, margin=(0.35, 0.12), batch=8192
    )
    finder: CascadeSettings = CascadeSettings(phases=1, ferns=192, features=96, margin=(0.2, 0.2))
    augment: bool = True  # vary the images, and not only the initial poses
    # How far the initial poses lie from the truth: the heading in degrees, the position in body widths.
    start_angle_deg: Annotated[float, Meta(gt=0, le=180)] = 70
    start_radius: Annotated[float, Meta(gt=0, le=4)] | None = None  # None: a mix of near and far
    neighbours: bool | None = None  # paste other animals in; None: if any still shows several
    descriptors: tuple[str, ...] = ("sift", "shape_context", "correlation")  # that voting may mix
    upright: bool = False  # the subject keeps its orientation, as faces do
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
    """A preset with some fields changed. "auto" is "large" where stills show several animals."""
    if isinstance(preset, str):
        if preset not in ("auto", *PRESETS):
            raise InputError(f"no preset is called {preset!r}; use auto, {', '.join(PRESETS)}")
        preset = PRESETS[preset if preset != "auto" else "large" if crowded else "standard"]
    return structs.replace(preset, **changes)

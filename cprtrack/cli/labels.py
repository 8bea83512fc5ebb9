"""The commands that read labels and stills."""

from pathlib import Path
from typing import Any

import click

import cprtrack
from cprtrack._util.files import write_whole
from cprtrack.cli.messages import say
from cprtrack.cli.options import PATH, overwrite, together

_training_options = together(
    click.argument("labels", type=PATH, nargs=-1, required=True),
    click.option(
        "--axis",
        nargs=2,
        metavar="HEAD TAIL",
        help="The points at the ends of the body, where their names do not tell. A+B is a midpoint.",
    ),
    click.option(
        "--method",
        type=click.Choice(["cpr", "voting", "voting+cpr"]),
        default="cpr",
        show_default=True,
        help="Voting is far slower, and finds animals that are partly hidden.",
    ),
    click.option(
        "--preset",
        type=click.Choice(["auto", "standard", "large", "paper"]),
        default="auto",
        help="The model's size. auto (the default) is large where stills show several animals.",
    ),
    click.option("--upright", is_flag=True, help="The subject keeps its orientation, as faces do."),
    click.option("--seed", type=click.IntRange(0), default=0, show_default=True),
    overwrite,
)


@click.command()
@_training_options
@click.option("-o", "--output", type=PATH, required=True, help="The model, an .npz file.")
def train(
    labels: tuple[Path, ...], output: Path, axis: tuple[str, str] | None, overwrite: bool, **settings: Any
) -> None:
    """Train a model on LABELS: DeepLabCut files or projects, SLEAP, COCO, or pose CSVs."""
    model = cprtrack.train(labels, output, axis=axis, overwrite=overwrite, **settings)
    say(f"Wrote {output}, trained on {model.notes['animals']} animals.")
    held_out = model.notes.get("held_out")
    if not held_out:
        say("There are too few stills to hold any out, so its error is unknown.")
        return
    say(f"On {held_out['animals']} held-out animals, {held_out['failure_rate']:.1%} of poses failed.")
    for name, error in held_out["points"].items():
        say(f"  {name}: mean {error['mean_px']:.2f} px, median {error['median_px']:.2f} px")


@click.command()
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("--model", type=PATH, required=True)
@click.option("--animals", type=int, default=1, show_default=True, help="How many an image holds, at most.")
@overwrite
@click.option("-o", "--output", type=PATH, required=True, help="The pose CSV.")
def predict(images: tuple[Path, ...], output: Path, **settings: Any) -> None:
    """Find and pose the animals in IMAGES, files or folders, with no use of time."""
    results = cprtrack.predict(images, output=output, progress=True, **settings)
    animal_count = 0
    for poses in results:
        was_found = poses.status != cprtrack.Status.ABSENT
        animal_count += int(was_found.sum())
    say(f"Wrote {output}: {animal_count} animals in {len(results)} images.")


@click.command()
@_training_options
@click.option(
    "--reference",
    type=PATH,
    help="Score the pose CSV given as LABELS against these tracks, in place of cross-validating.",
)
@click.option(
    "--radius",
    type=click.FloatRange(0, min_open=True),
    help="Pixels within which a pose matches the reference.  [default: a third of the length]",
)
@click.option("--folds", type=click.IntRange(2), default=4, show_default=True)
@click.option(
    "-o",
    "--output",
    type=PATH,
    default="worst.png",
    show_default=True,
    help="The picture of the worst frames.",
)
def evaluate(
    labels: tuple[Path, ...],
    output: Path,
    folds: int,
    reference: Path | None,
    radius: float | None,
    axis: tuple[str, str] | None,
    overwrite: bool,
    **settings: Any,
) -> None:
    """Cross-validate training on LABELS, by recording or by contiguous block; or score tracks."""
    if reference is None:
        _cross_validate(labels, output, overwrite, folds=folds, axis=axis, **settings)
        return
    for poses in labels:
        score = cprtrack.evaluate_tracks(poses, reference, radius)
        click.echo(f"{poses}\n{score.table()}")


def _cross_validate(labels: tuple[Path, ...], picture: Path, overwrite: bool, **settings: Any) -> None:
    # These are imported here so that `--help` stays quick.
    from cprtrack._util.claims import claimed
    from cprtrack.imaging.drawing import png

    with claimed(picture, ".png", overwrite) as staged:
        evaluation = cprtrack.evaluate(labels, **settings)
        click.echo(evaluation.table())
        write_whole(staged(picture), png(evaluation.worst()))
    say(f"Wrote {picture}: the worst frames, with labels in green and estimates in red.")

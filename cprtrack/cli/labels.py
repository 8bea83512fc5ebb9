"""The commands that read labels and stills."""

from pathlib import Path
from typing import Any

import click

import cprtrack
from cprtrack._util.files import write_whole
from cprtrack.cli.options import PATH, overwrite, together

_training = together(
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
@_training
@click.option("-o", "--output", type=PATH, required=True, help="The model, an .npz file.")
def train(
    labels: tuple[Path, ...], output: Path, axis: tuple[str, str] | None, overwrite: bool, **settings: Any
) -> None:
    """Train a model on LABELS: DeepLabCut files or projects, SLEAP, COCO, or pose CSVs."""
    notes = cprtrack.train(labels, output, axis=axis, overwrite=overwrite, **settings).notes
    click.echo(f"Wrote {output}, trained on {notes['animals']} animals.", err=True)
    if not (held_out := notes.get("held_out")):
        click.echo("There are too few stills to hold any out, so its error is unknown.", err=True)
        return
    click.echo(
        f"On {held_out['animals']} held-out animals, {held_out['failure_rate']:.1%} of poses failed.",
        err=True,
    )
    for name, error in held_out["points"].items():
        click.echo(f"  {name}: mean {error['mean_px']:.2f} px, median {error['median_px']:.2f} px", err=True)


@click.command()
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("--model", type=PATH, required=True)
@click.option("--animals", type=int, default=1, show_default=True, help="How many an image holds, at most.")
@overwrite
@click.option("-o", "--output", type=PATH, required=True, help="The pose CSV.")
def predict(images: tuple[Path, ...], output: Path, **settings: Any) -> None:
    """Find and pose the animals in IMAGES, files or folders, with no use of time."""
    results = cprtrack.predict(images, output=output, progress=True, **settings)
    found = sum(int((poses.status != cprtrack.Status.ABSENT).sum()) for poses in results)
    click.echo(f"Wrote {output}: {found} animals in {len(results)} images.", err=True)


@click.command()
@_training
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
    if reference is not None:
        for poses in labels:
            click.echo(f"{poses}\n{cprtrack.evaluate_tracks(poses, reference, radius).table()}")
        return
    from cprtrack._util.claims import claimed
    from cprtrack.imaging.drawing import png

    with claimed(output, ".png", overwrite) as staged:
        evaluation = cprtrack.evaluate(labels, folds=folds, axis=axis, **settings)
        click.echo(evaluation.table())
        write_whole(staged(output), png(evaluation.worst()))
    click.echo(f"Wrote {output}: the worst frames, with labels in green and estimates in red.", err=True)

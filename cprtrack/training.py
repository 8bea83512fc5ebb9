"""Train a model from labels."""

from pathlib import Path
from typing import Any

from cprtrack.cpr.model import Model
from cprtrack.cpr.settings import TrainingSettings, settings_for
from cprtrack.cpr.storage import save_model
from cprtrack.labels.files import LabelInput, read_labels
from cprtrack.learning.examples import from_labels
from cprtrack.learning.rehearsal import train_model
from cprtrack.outputs import claim


def train(
    labels: LabelInput,
    output: str | Path | None = None,
    *,
    axis: tuple[str, str] | None = None,
    preset: str | TrainingSettings = "auto",
    overwrite: bool = False,
    **changes: Any,
) -> Model:
    """`axis` names the head and tail points where their names do not tell.

    `changes` are fields of `TrainingSettings`, such as `seed`. The model's `notes` have its held-out error.
    """
    if output is not None:
        claim(Path(output), ".npz", overwrite)
    read = read_labels(labels)
    model = train_model(from_labels(read, axis), settings_for(preset, read.crowded, **changes))
    if output is not None:
        save_model(model, output)
    return model

"""Train a model from labels."""

from pathlib import Path

from cprtrack.cpr.model import Model
from cprtrack.cpr.settings import PRESETS, TrainingSettings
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
    settings: TrainingSettings = PRESETS["default"],
    overwrite: bool = False,
) -> Model:
    """`axis` names the head and tail points where their names do not tell. `notes` has the held-out error."""
    if output is not None:
        claim(Path(output), ".npz", overwrite)
    model = train_model(from_labels(read_labels(labels), axis), settings)
    if output is not None:
        save_model(model, output)
    return model

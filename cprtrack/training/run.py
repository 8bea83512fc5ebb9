"""Train a model from labels."""

from pathlib import Path
from typing import Any

from cprtrack._util.claims import claimed
from cprtrack.errors import InputError
from cprtrack.labels.files import LabelInput, read_labels
from cprtrack.models.cpr.settings import TrainingSettings, settings_for
from cprtrack.models.model import METHODS, Model
from cprtrack.models.storage import save_model
from cprtrack.training.calibration import train_model
from cprtrack.training.examples import Examples, from_labels
from cprtrack.training.fit import fit
from cprtrack.training.fit_voter import fit_voter


def train(
    labels: LabelInput,
    output: str | Path | None = None,
    *,
    method: str = "cpr",
    axis: tuple[str, str] | None = None,
    preset: str | TrainingSettings = "auto",
    overwrite: bool = False,
    **changes: Any,
) -> Model:
    """`method` is cpr, voting or voting+cpr. `axis` names head and tail where the points' names do not tell.

    `changes` are fields of `TrainingSettings`, such as `seed`. The model's `notes` have its held-out error.
    """

    def trained() -> Model:
        read = read_labels(labels)
        return learn(from_labels(read, axis), method, settings_for(preset, read.crowded, **changes))

    if output is None:
        return trained()
    with claimed(Path(output), ".npz", overwrite) as staged:
        model = trained()
        save_model(model, staged(Path(output)))
    return model


def learn(examples: Examples, method: str, settings: TrainingSettings, rehearse: bool = True) -> Model:
    """Without `rehearse`, CPR is not calibrated, and takes half the work."""
    if method not in METHODS:
        raise InputError(f"no method is called {method!r}; use {', '.join(METHODS)}")
    return Model(
        (train_model if rehearse else fit)(examples, settings) if "cpr" in method else None,
        fit_voter(examples, settings) if "voting" in method else None,
    )

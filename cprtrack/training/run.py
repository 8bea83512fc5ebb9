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
from cprtrack.training.fit_cpr import fit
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
    """Train a model on labelled stills, and save it if an `output` is given.

    `method` is cpr, voting or voting+cpr. `axis` names the head and the tail, where the points' names do
    not tell. `changes` are fields of `TrainingSettings`, such as `seed`.

    The model's `notes` have its error on labels that were held out.
    """

    def trained_model() -> Model:
        labelled = read_labels(labels)
        examples = from_labels(labelled, axis)
        settings = settings_for(preset, labelled.crowded, **changes)
        return learn(examples, method, settings)

    if output is None:
        return trained_model()
    # The output is claimed first, so that a file that cannot be written is refused before the work is done.
    with claimed(Path(output), ".npz", overwrite) as staged:
        model = trained_model()
        save_model(model, staged(Path(output)))
    return model


def learn(examples: Examples, method: str, settings: TrainingSettings, calibrate: bool = True) -> Model:
    """Train a model on examples. Without `calibrate`, CPR is not calibrated, and takes half the work."""
    if method not in METHODS:
        raise InputError(f"no method is called {method!r}; use {', '.join(METHODS)}")
    cpr = None
    if "cpr" in method:
        cpr = train_model(examples, settings) if calibrate else fit(examples, settings)
    voter = fit_voter(examples, settings) if "voting" in method else None
    return Model(cpr, voter)

"""Collect the voting database from examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import msgspec
import numpy as np

from cprtrack._util.threads import map_on_threads
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.models.voting.database import BACKGROUND, DIMENSIONS, Database, project
from cprtrack.models.voting.features import find_features
from cprtrack.pose.algebra import LOG_ASPECT, as_complex, axis, to_body
from cprtrack.pose.bodies import Body
from cprtrack.training.augment import Augmenter, Batch
from cprtrack.training.examples import Examples

VIEWS, MOST_VIEWS = 1500, 2500  # the examples as they are, and varied copies up to the first number
ON_BODY, OFF_BODY = 0.25, 0.4  # body lengths from the nearest part; a patch in between is left out
BACKGROUND_SHARE = 0.5  # of the patches on a body
MOST_PATCHES = 250_000
_SPINE = np.linspace(-0.4, 0.4, 5)


@dataclass(frozen=True)
class View:
    """The patches of one image, and the pose that those on its animal vote for."""

    seats: np.ndarray
    turns: np.ndarray
    on_body: np.ndarray
    descriptors: dict[str, np.ndarray]
    shape: np.ndarray
    log_aspect: float


def views_of(
    examples: Examples, settings: TrainingSettings, share: float, rng: np.random.Generator
) -> list[View]:
    """`share` is the part of the whole database that these examples make."""
    plain = min(len(examples.animals), round(share * MOST_VIEWS))
    varied = max(0, round(share * VIEWS) - plain) if settings.augment else 0
    views = []
    for count, augment in ((plain, False), (varied, True))[: 1 + (varied > 0)]:
        augmenter = Augmenter(examples, msgspec.structs.replace(settings, augment=augment), rng)
        views += _views(augmenter.batch(count, empty=count // 10), examples.body, settings)
    return views


def _views(batch: Batch, body: Body, settings: TrainingSettings) -> list[View]:
    poses = batch.poses.astype(float)
    shapes = as_complex(to_body(poses[:, 0], np.concatenate([body.midline(poses[:, 0]), batch.points], 1)))

    def view(index: int) -> View:
        found = find_features(batch.patches.images[index], settings.descriptors, settings.upright)
        seats = (found.places[:, None] - as_complex(poses[index])) * axis(-poses[index])
        to_spines = np.nan_to_num(np.abs(seats[..., None] - _SPINE).min(axis=-1), nan=np.inf)
        to_parts = np.nan_to_num(np.abs(seats[:, :1] - shapes[index]), nan=np.inf).min(axis=-1)
        own, others = np.minimum(to_spines[:, 0], to_parts), to_spines[:, 1:].min(axis=-1)
        on_body, off = (own < ON_BODY) & (own <= others), np.flatnonzero(np.minimum(own, others) > OFF_BODY)
        off = np.random.default_rng(index).permutation(off)[: int(BACKGROUND_SHARE * (on_body.sum() + 10))]
        kept = np.concatenate([np.flatnonzero(on_body), off])
        return View(
            np.nan_to_num(seats[kept, 0]),
            np.nan_to_num(axis(poses[index, 0]) / found.axes[kept]),
            on_body[kept],
            {name: rows[kept] for name, rows in found.descriptors.items()},
            shapes[index],
            float(np.nan_to_num(poses[index, 0, LOG_ASPECT])),
        )

    return list(map_on_threads(view, range(len(poses))))


def database_of(views: Sequence[View], names: Sequence[str]) -> Database:
    owners = np.concatenate([np.where(view.on_body, index, BACKGROUND) for index, view in enumerate(views)])
    kept = np.sort(np.random.default_rng(0).permutation(len(owners))[:MOST_PATCHES])
    bases, descriptors = {}, {}
    for name in names:
        rows = np.concatenate([view.descriptors[name] for view in views])[kept]
        sample = rows[:: len(rows) // 10_000 + 1].astype(np.float32)
        bases[name] = np.vstack(cv2.PCACompute(sample, np.empty(0), maxComponents=DIMENSIONS))
        descriptors[name] = np.rint(project(rows, bases[name])).clip(-127, 127).astype(np.int8)
    return Database(
        np.concatenate([view.seats for view in views])[kept].astype(np.complex64),
        np.concatenate([view.turns for view in views])[kept].astype(np.complex64),
        owners[kept].astype(np.int32),
        np.array([view.shape for view in views], np.complex64),
        np.array([view.log_aspect for view in views], np.float32),
        descriptors,
        bases,
    )

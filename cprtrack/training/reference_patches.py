"""Collect the voting database from examples.

A view is one image of an example: as it is, or a varied copy. The features found on it become patches of
the database.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import msgspec
import numpy as np

from cprtrack._util.threads import map_on_threads
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.models.voting.database import BACKGROUND, COMPONENTS, Database, project
from cprtrack.models.voting.features import find_features
from cprtrack.pose.algebra import LOG_ASPECT, as_complex, axis, to_body
from cprtrack.training.augment import Augmenter
from cprtrack.training.examples import Examples

WANTED_VIEWS = 1500  # with fewer examples, varied copies make up this number
MAX_VIEWS = 2500
ANIMALS_PER_EMPTY_VIEW = 10
MAX_PATCHES = 250_000
MAX_PATCHES_FOR_COMPONENTS = 10_000  # from which the principal components are computed
MAX_COMPONENT = 127  # either way, so that it fits a signed byte

# In body lengths from an animal's spine or nearest part. A feature between the two is left out.
MAX_ON_BODY_DISTANCE = 0.25
MIN_BACKGROUND_DISTANCE = 0.4
_SPINE = np.linspace(-0.4, 0.4, 5)  # in the body's frame

# How many of a view's background features are kept.
BACKGROUND_PER_BODY_PATCH = 0.5
EXTRA_BACKGROUND_PATCHES = 5  # so that a view with no animal gives some too


@dataclass(frozen=True)
class View:
    """The n patches of one image, and the pose that those on its animal vote for. See `Database`."""

    body_places: np.ndarray  # (n,) complex
    relative_axes: np.ndarray  # (n,) complex
    on_body: np.ndarray  # (n,) bool; the others are background
    descriptors: dict[str, np.ndarray]  # by name, each (n, bytes) uint8
    shape: np.ndarray  # (M,) complex
    log_aspect: float


def views_of(
    examples: Examples, settings: TrainingSettings, share: float, rng: np.random.Generator
) -> list[View]:
    """Views of the examples, enough to make up `share` of a whole database."""
    plain_count = min(len(examples.animals), round(share * MAX_VIEWS))
    views = _draw_views(examples, plain_count, msgspec.structs.replace(settings, augment=False), rng)
    varied_count = round(share * WANTED_VIEWS) - plain_count
    if settings.augment and varied_count > 0:
        views += _draw_views(examples, varied_count, settings, rng)
    return views


def _draw_views(
    examples: Examples, count: int, settings: TrainingSettings, rng: np.random.Generator
) -> list[View]:
    """`count` views of animals, then a few of the empty scene."""
    batch = Augmenter(examples, settings, rng).batch(count, empty=count // ANIMALS_PER_EMPTY_VIEW)
    poses = batch.poses.astype(float)
    own_poses = poses[:, 0]
    parts = np.concatenate([examples.body.midline(own_poses), batch.points], axis=1)
    shapes = as_complex(to_body(own_poses, parts))

    def view_at(index: int) -> View:
        own_rng = np.random.default_rng(index)  # so that the order of the threads does not matter
        return _view(batch.patches.images[index], poses[index], shapes[index], settings, own_rng)

    return list(map_on_threads(view_at, range(len(poses))))


def _view(
    image: np.ndarray,
    poses: np.ndarray,
    shape: np.ndarray,
    settings: TrainingSettings,
    rng: np.random.Generator,
) -> View:
    """The view of an image with poses (animals, D), the first of which has the parts `shape` (M,)."""
    features = find_features(image, settings.descriptors, settings.upright)
    # Each feature's place in the frame of each animal: (features, animals).
    body_places = (features.places[:, None] - as_complex(poses)) * axis(-poses)
    on_body, is_background = _classify(body_places, shape)

    background_count = int(BACKGROUND_PER_BODY_PATCH * on_body.sum()) + EXTRA_BACKGROUND_PATCHES
    background = rng.permutation(np.flatnonzero(is_background))[:background_count]
    kept = np.concatenate([np.flatnonzero(on_body), background])

    # A view of the empty scene has a pose of NaN, which must not reach the database.
    own_pose = poses[0]
    return View(
        body_places=np.nan_to_num(body_places[kept, 0]),
        relative_axes=np.nan_to_num(axis(own_pose) / features.axes[kept]),
        on_body=on_body[kept],
        descriptors={name: rows[kept] for name, rows in features.descriptors.items()},
        shape=shape,
        log_aspect=float(np.nan_to_num(own_pose[LOG_ASPECT])),
    )


def _classify(body_places: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which features are on the first animal, and which are far from all, from places (features, animals)."""
    to_spines = np.nan_to_num(np.abs(body_places[..., None] - _SPINE).min(axis=-1), nan=np.inf)
    to_own_parts = np.nan_to_num(np.abs(body_places[:, :1] - shape), nan=np.inf).min(axis=-1)
    to_own = np.minimum(to_spines[:, 0], to_own_parts)
    to_neighbours = to_spines[:, 1:].min(axis=-1)
    on_body = (to_own < MAX_ON_BODY_DISTANCE) & (to_own <= to_neighbours)
    is_background = np.minimum(to_own, to_neighbours) > MIN_BACKGROUND_DISTANCE
    return on_body, is_background


def database_of(views: Sequence[View], names: Sequence[str]) -> Database:
    """Join the views' patches, or a random choice of too many, with the descriptors that are named."""
    pose_indices = np.concatenate(
        [np.where(view.on_body, index, BACKGROUND) for index, view in enumerate(views)]
    )
    kept = np.sort(np.random.default_rng(0).permutation(len(pose_indices))[:MAX_PATCHES])
    bases = {}
    descriptors = {}
    for name in names:
        rows = np.concatenate([view.descriptors[name] for view in views])[kept]
        bases[name] = _principal_basis(rows)
        components = np.rint(project(rows, bases[name]))
        descriptors[name] = components.clip(-MAX_COMPONENT, MAX_COMPONENT).astype(np.int8)
    return Database(
        body_places=np.concatenate([view.body_places for view in views])[kept].astype(np.complex64),
        relative_axes=np.concatenate([view.relative_axes for view in views])[kept].astype(np.complex64),
        pose_indices=pose_indices[kept].astype(np.int32),
        shapes=np.array([view.shape for view in views], np.complex64),
        log_aspects=np.array([view.log_aspect for view in views], np.float32),
        descriptors=descriptors,
        bases=bases,
    )


def _principal_basis(descriptors: np.ndarray) -> np.ndarray:
    """The mean and then the principal components (1 + COMPONENTS, bytes) of descriptors (n, bytes)."""
    stride = len(descriptors) // MAX_PATCHES_FOR_COMPONENTS + 1
    sample = descriptors[::stride].astype(np.float32)
    mean, components = cv2.PCACompute(sample, np.empty(0), maxComponents=COMPONENTS)
    return np.vstack([mean, components])

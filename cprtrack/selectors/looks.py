"""What each animal looks like: its size, and the greys of its back."""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH, X, Y
from cprtrack.pose.compare import SPINE, spines

_ACROSS = (-0.55, 0.0, 0.55)  # of the half width
_STATIONS = 2 * SPINE - 1
FEATURES = 2 + len(_ACROSS) * _STATIONS
INDEPENDENT_S = 0.15  # views this far apart count as independent
PERSISTENT = 0.5  # the share of the variance that a short stretch of views does not average out
MEMORY_VIEWS = 400
PRIOR_VIEWS, PRIOR_SPREAD = 30, 0.02


@helper
def _grey(image: np.ndarray, x: float, y: float) -> float:
    x, y = min(max(0.0, x), len(image) - 1.001), min(max(0.0, y), len(image) - 1.001)
    column, row = int(x), int(y)
    upper = image[row, column] * (column + 1 - x) + image[row, column + 1] * (x - column)
    lower = image[row + 1, column] * (column + 1 - x) + image[row + 1, column + 1] * (x - column)
    return upper * (row + 1 - y) + lower * (y - row)


@kernel
def _add_views(
    images: np.ndarray,
    placement: np.ndarray,
    poses: np.ndarray,
    clear: np.ndarray,
    weight: float,
    usual: np.ndarray,
    recent: np.ndarray,
    scatter: np.ndarray,
) -> None:
    """Add each clear animal's features to `recent`, and their deviation from `usual` to `scatter`."""
    features, bodies = np.ones(FEATURES + 1), spines(poses)
    for animal in np.flatnonzero(clear):
        image, body, floor = images[animal], bodies[animal], 1.0
        left, top, step = placement[animal, X], placement[animal, Y], placement[animal, 2]
        for station in range(_STATIONS):
            a, b = station // 2, (station + 1) // 2
            ahead, behind = max(b - 1, 0), min(a + 1, SPINE - 1)
            along = complex(body[ahead, X] - body[behind, X], body[ahead, Y] - body[behind, Y])
            side, half_width = 1j * along / abs(along), (body[a, 2] + body[b, 2]) / (2 * step)
            middle = complex((body[a, X] + body[b, X]) / 2 - left, (body[a, Y] + body[b, Y]) / 2 - top) / step
            for index, across in enumerate(_ACROSS):
                place = middle + side * across * half_width
                features[2 + station * len(_ACROSS) + index] = _grey(image, place.real, place.imag)
            for across in (-1.0, 1.0):
                place = middle + side * across * (2 * half_width + 3)
                floor += _grey(image, place.real, place.imag) / (2 * _STATIONS)
        features[2:FEATURES] /= floor + features[2:FEATURES].mean()  # whatever the light
        features[0], features[1] = (
            poses[animal, LOG_LENGTH],
            poses[animal, LOG_LENGTH] + poses[animal, LOG_ASPECT],
        )
        recent[animal] += weight * features
        known = usual[animal] if usual[animal, -1] > recent[animal, -1] else recent[animal]
        deviation = features - known / known[-1]
        deviation[-1] = 1
        for i in range(FEATURES + 1):
            for j in range(FEATURES + 1):
                scatter[i, j] += weight * deviation[i] * deviation[j]


class Looks:
    """Sums of features, with the number of independent views in the last column."""

    def __init__(self, animals: int):
        self.known = np.zeros((animals, FEATURES + 1))  # per identity
        self.recent = np.zeros((animals, FEATURES + 1))  # per track, since `commit`
        self.scatter = np.zeros((FEATURES + 1, FEATURES + 1))

    def see(
        self,
        images: np.ndarray,
        placement: np.ndarray,
        poses: np.ndarray,
        clear: np.ndarray,
        elapsed_s: float,
        identities: np.ndarray,
    ) -> None:
        weight = min(max(elapsed_s / INDEPENDENT_S, 1e-3), 1.0)
        _add_views(images, placement, poses, clear, weight, self.known[identities], self.recent, self.scatter)

    def mismatch(self, tracks: np.ndarray) -> np.ndarray:
        """(tracks, identities): the negative log likelihood of these tracks' recent views, or 0 if none."""
        recent, views, history = self.recent[tracks], self.recent[tracks, -1:], self.known[:, -1]
        if not views.any() or not history.any():
            return np.zeros((len(tracks), len(history)))
        covariance = (
            self.scatter[:-1, :-1]
            + 0.1 * np.diag(self.scatter.diagonal()[:-1])
            + PRIOR_VIEWS * PRIOR_SPREAD**2 * np.eye(FEATURES)
        )
        whiten = np.linalg.inv(np.linalg.cholesky(covariance / (self.scatter[-1, -1] + PRIOR_VIEWS))).T
        seen, usual = (
            (sums[:, :-1] / np.maximum(sums[:, -1:], 1e-9)) @ whiten for sums in (recent, self.known)
        )
        squared = (seen**2).sum(axis=1)[:, None] - 2 * seen @ usual.T + (usual**2).sum(axis=1)
        # A mean of few views lies further from everything: take that expected excess off.
        excess = 1 / np.maximum(history, 1e-9)
        costs = (squared - FEATURES * excess) / (
            2 * (PERSISTENT + 1 / np.maximum(views, 1e-9) + 2 * excess.max(where=history > 1, initial=0))
        )
        costs = np.where(history > 1, costs, costs.min(axis=1, keepdims=True, where=history > 1, initial=1e9))
        return np.where(views > 0, costs - costs.min(axis=1, keepdims=True), 0)

    def commit(self, tracks: np.ndarray, identities: np.ndarray) -> None:
        known = self.known[identities] + self.recent[tracks]
        self.known[identities], self.recent[tracks] = known / np.maximum(1, known[:, -1:] / MEMORY_VIEWS), 0

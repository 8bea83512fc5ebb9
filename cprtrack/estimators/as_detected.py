"""An estimator with no model, for a detector that gives whole poses by itself, such as a neural network."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import logit

from cprtrack.errors import InputError
from cprtrack.estimators.arena_map import ArenaMap
from cprtrack.imaging.arenas import Arenas
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH, X, from_ends, wrap
from cprtrack.pose.bodies import ELLIPSE
from cprtrack.pose.skeleton import Skeleton
from cprtrack.records import Candidates, Detections, Frame, Prediction

MAX_LOG_ODDS = 7.0  # a score of exactly 0 or 1 would be infinite; this is a chance of about 0.999
UNSCORED_LOG_ODDS = 5.0  # of a detection with no score: enough to start a track anywhere
# Selectors mistrust a score below this, as they must with CPR's. It is added to a detection's log odds, and
# the calibration takes it off again, so that any detection that is more likely than not can start a track.
SCORE_OFFSET = 2.0

MAX_TRACKED_SPREAD_LENGTHS = 0.5  # an animal whose predicted position is less sure than this is lost
MAX_STEP_LENGTHS = 2.0  # an animal that is not lost takes no detection further from its prediction
NO_DETECTION = -1


class AsDetected:
    """Makes each detection one pose, and gives each animal at most one of them.

    If the detections have points, `point_names` names them, and a pose runs from the tail to the head.
    `axis` names these two if their names do not make it plain. Without points, the detections need headings
    and lengths. The width comes from the detections' widths, or else from `width_to_length`.

    A detection's score is taken as an honest chance, and becomes the pose's confidence.
    """

    body = ELLIPSE

    def __init__(
        self,
        point_names: tuple[str, ...] = (),
        axis: tuple[str, str] | None = None,
        width_to_length: float | None = None,
        arenas: Arenas | None = None,
    ):
        if width_to_length is not None and not 0 < width_to_length < np.inf:
            raise InputError(f"width_to_length must be a number above 0, not {width_to_length}")
        if axis and not point_names:
            raise InputError("axis names two of the detector's points; give point_names as well")
        self.point_names = tuple(point_names)
        self._skeleton = Skeleton.named(self.point_names, axis) if point_names else None
        self._width_to_length = width_to_length
        self._arena_map = ArenaMap(arenas)

    def estimate(self, frame: Frame, detections: Detections, prediction: Prediction) -> Candidates:
        """One candidate for each animal. An animal that gets no detection has NaNs and a score of -inf."""
        self._arena_map.follow_camera(detections)
        animals = len(prediction.poses)
        poses = np.full((animals, 1, self.body.columns), np.nan, np.float32)
        scores = np.full((animals, 1), -np.inf, np.float32)
        points = np.full((animals, 1, len(self.point_names), 3), np.nan) if self.point_names else None
        if len(detections.positions):
            detected_poses = self._poses_of(detections)
            log_odds = _log_odds(detections)
            usable = np.flatnonzero(np.isfinite(detected_poses).all(axis=1) & np.isfinite(log_odds))
            matches = self._match(frame, prediction, detected_poses[usable, :2], log_odds[usable])
            is_matched = matches != NO_DETECTION
            taken = usable[matches[is_matched]]
            poses[is_matched, 0] = detected_poses[taken]
            scores[is_matched, 0] = log_odds[taken] + SCORE_OFFSET
            if points is not None and detections.points is not None:
                points[is_matched, 0] = np.asarray(detections.points)[taken]
        return Candidates(
            frame=frame.index,
            time_s=frame.time_s,
            poses=poses,
            scores=scores,
            foreground=detections.foreground,
            calibration=(1.0, -SCORE_OFFSET),
            points=points,
        )

    def _poses_of(self, detections: Detections) -> np.ndarray:
        """(n, D) each detection's pose. It is not finite if an end is missing, or a size is not positive."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if detections.points is not None:
                poses = self._axes_from_points(detections)
            else:
                poses = _axes_from_headings(detections)
            if detections.widths is not None:
                poses[:, LOG_ASPECT] = np.log(_field(detections, "widths")) - poses[:, LOG_LENGTH]
            elif self._width_to_length is not None:
                poses[:, LOG_ASPECT] = np.log(self._width_to_length)
            else:
                raise InputError(
                    "the detector gives no widths; "
                    "set Detections.widths, or give the estimator the option width_to_length"
                )
        return poses

    def _axes_from_points(self, detections: Detections) -> np.ndarray:
        """Poses (n, D) that are as wide as they are long."""
        if self._skeleton is None:
            raise InputError("the detector gives points but not their names; give point_names")
        points = _field(detections, "points", len(self.point_names), 3)
        head, tail = self._skeleton.ends(points[..., :2])
        return from_ends(head, tail, aspect=1.0)

    def _match(
        self, frame: Frame, prediction: Prediction, places: np.ndarray, log_odds: np.ndarray
    ) -> np.ndarray:
        """(A,) each animal's detection or `NO_DETECTION`, given their places (n, 2) and log odds (n,)."""
        matches = np.full(len(prediction.poses), NO_DETECTION)
        arena_of_animal = self._arena_map.of_animals(len(matches))
        arena_of_detection = self._arena_map.at(frame, places)
        distances = np.linalg.norm(prediction.poses[:, None, :2] - places, axis=-1)  # (A, n)
        lengths = np.exp(prediction.poses[:, LOG_LENGTH])
        has_prediction = ~np.isnan(prediction.poses[:, X])
        is_tracked = has_prediction & (prediction.spread_px < MAX_TRACKED_SPREAD_LENGTHS * lengths)

        # 1. Tracked animals choose first. One that the detector missed must not take a far detection.
        tracked = np.flatnonzero(is_tracked)
        if len(tracked):
            reach_px = MAX_STEP_LENGTHS * lengths[tracked].mean()
            is_own_arena = arena_of_animal[tracked, None] == arena_of_detection
            costs = np.where(is_own_arena, np.minimum(distances[tracked], reach_px), reach_px)
            rows, columns = linear_sum_assignment(costs)
            is_in_reach = costs[rows, columns] < reach_px
            matches[tracked[rows[is_in_reach]]] = columns[is_in_reach]

        # 2. In each arena, the other animals share the best-scoring of the detections that are left.
        best_first = np.argsort(-log_odds, kind="stable")
        left = best_first[~np.isin(best_first, matches)]
        for arena in np.unique(arena_of_animal[~is_tracked]):
            is_waiting = ~is_tracked & (arena_of_animal == arena)
            offered = left[arena_of_detection[left] == arena][: is_waiting.sum()]
            # Lost animals take the nearest, however far. Those with no prediction take the rest.
            lost = np.flatnonzero(is_waiting & has_prediction)
            rows, columns = linear_sum_assignment(distances[np.ix_(lost, offered)])
            matches[lost[rows]] = offered[columns]
            rest = np.delete(offered, columns)
            new = np.flatnonzero(is_waiting & ~has_prediction)
            matches[new[: len(rest)]] = rest
        return matches


def _axes_from_headings(detections: Detections) -> np.ndarray:
    """Poses (n, D) that are as wide as they are long."""
    missing = [f"Detections.{name}" for name in ("headings", "lengths") if getattr(detections, name) is None]
    if missing:
        raise InputError(f"the detector gives no pose; set {' and '.join(missing)}, or Detections.points")
    positions = _field(detections, "positions", 2)
    headings = wrap(_field(detections, "headings"))
    log_lengths = np.log(_field(detections, "lengths"))
    log_aspects = np.zeros(len(positions))
    return np.column_stack([positions, headings, log_lengths, log_aspects])


def _log_odds(detections: Detections) -> np.ndarray:
    """(n,) that each detection is an animal."""
    if detections.scores is None:
        return np.full(len(detections.positions), UNSCORED_LOG_ODDS)
    chances = _field(detections, "scores").clip(0, 1)
    return logit(chances).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)


def _field(detections: Detections, name: str, *item_shape: int) -> np.ndarray:
    """A field of the detections, which must hold an item of this shape for each position."""
    values = np.asarray(getattr(detections, name), float)
    shape = (len(detections.positions), *item_shape)
    if values.shape != shape:
        raise InputError(f"Detections.{name} has the shape {values.shape}, but should have {shape}")
    return values

"""Choose the frames that are most worth labelling next."""

from typing import Annotated, Literal

import cv2
import numpy as np
from msgspec import Meta, Struct

from cprtrack.errors import InputError
from cprtrack.records import Poses
from cprtrack.sources.common import spread
from cprtrack.webapp.guesses import Guesser
from cprtrack.webapp.label_store import LabelStore
from cprtrack.webapp.models import chosen_model
from cprtrack.webapp.project import Project

MAX_SUGGESTIONS = 50
# The candidates are spread over the video. Their number changes with the number of labelled frames,
# so that each round of labelling looks at other places.
MIN_CANDIDATES = 120
CANDIDATE_COUNT_CYCLE = 37
MAX_LABELLED_TO_COMPARE = 20  # each costs a seek in the video
THUMBNAIL_SIZE_PX = (48, 36)  # width and height; frames are compared at this size
# A novelty of 0 rules a frame out, and so would a doubt of 0. These keep the other frames above that.
MIN_NOVELTY = 1e-3
DOUBT_AT_NO_CONFIDENCE = 1.001


class SuggestionRequest(Struct):
    video: str
    kind: Literal["varied", "doubtful"]
    count: Annotated[int, Meta(ge=1, le=MAX_SUGGESTIONS)] = 10


def suggest(project: Project, request: SuggestionRequest) -> list[int]:
    """Frames that are unlike the labelled ones and each other, or that the model is least sure of."""
    reader = project.reader(request.video)
    labelled = LabelStore(project).labelled_frames(request.video)
    guesser = None
    if request.kind == "doubtful":
        model = chosen_model(project)
        if model is None:
            raise InputError("train a model first; until then, label varied frames")
        guesser = Guesser(project, request.video, model)

    candidates = []
    thumbnails = []
    doubts = []
    for frame in reader.source.sample(MIN_CANDIDATES + len(labelled) % CANDIDATE_COUNT_CYCLE):
        image = frame.grey()
        candidates.append(reader.index_at(frame.time_s))
        thumbnails.append(_thumbnail(image))
        if guesser is not None:
            doubts.append(_doubt(guesser.guess(image)))

    to_compare = [labelled[index] for index in spread(len(labelled), MAX_LABELLED_TO_COMPARE, 1)]
    labelled_thumbnails = [_thumbnail(reader.image(frame)) for frame in to_compare]
    novelty = _novelty(np.array(thumbnails), labelled_thumbnails)
    novelty[np.isin(candidates, labelled)] = 0
    chosen = _choose(request.count, np.array(thumbnails), novelty, doubts)
    return [candidates[index] for index in chosen]


def _thumbnail(image: np.ndarray) -> np.ndarray:
    """A small copy of the image, as one row of grey levels."""
    return cv2.resize(image, THUMBNAIL_SIZE_PX, interpolation=cv2.INTER_AREA).ravel().astype(float)


def _doubt(found: Poses) -> float:
    """From about 0 to about 1, by the least confident animal or point of a frame."""
    min_point_confidence = 1.0
    if found.points is not None:
        point_confidence = found.points[..., -1]
        min_point_confidence = np.nan_to_num(point_confidence).min()
    return float(DOUBT_AT_NO_CONFIDENCE - min(found.confidence.min(), min_point_confidence))


def _novelty(thumbnails: np.ndarray, labelled_thumbnails: list[np.ndarray]) -> np.ndarray:
    """How far each of `thumbnails` (candidates, pixels) is from the nearest labelled frame.

    While no frame is labelled, the mean of the candidates stands in for one.
    """
    references = labelled_thumbnails or [thumbnails.mean(axis=0)]
    distances = [np.linalg.norm(thumbnails - reference, axis=1) for reference in references]
    return np.min(distances, axis=0) + MIN_NOVELTY


def _choose(count: int, thumbnails: np.ndarray, novelty: np.ndarray, doubts: list[float]) -> list[int]:
    """The indices of up to `count` candidates, best first. With no `doubts`, novelty alone decides."""
    chosen: list[int] = []
    while len(chosen) < count and novelty.any():
        if doubts:
            # Novelty counts only up to its median. Among the frames that are novel enough, doubt decides.
            enough_novelty = np.median(novelty) + MIN_NOVELTY
            priority = np.minimum(novelty, enough_novelty) * doubts
        else:
            priority = novelty
        best = int(np.argmax(priority))
        chosen.append(best)
        distances_to_best = np.linalg.norm(thumbnails - thumbnails[best], axis=1)
        novelty = np.minimum(novelty, distances_to_best)
    return chosen

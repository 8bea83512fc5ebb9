"""Learn a model from a video alone. Its labels are the program's own reading of silhouettes."""

import logging
from dataclasses import replace

import numpy as np
from msgspec import structs

from cprtrack.detectors.matte import View
from cprtrack.detectors.scene import Scene
from cprtrack.errors import NoPoseError
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.patches import unplaced
from cprtrack.models.cpr import search
from cprtrack.models.cpr.model import CprModel
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.pose.algebra import ANGLE, wrap
from cprtrack.pose.bodies import BODIES, Body
from cprtrack.pose.skeleton import Skeleton
from cprtrack.pose.species import Species
from cprtrack.stages import Source
from cprtrack.training.calibration import train_model
from cprtrack.training.crops import Example
from cprtrack.training.examples import Examples
from cprtrack.training.fit_cpr import fit
from cprtrack.training.from_video.sightings import Sighting, collect
from cprtrack.training.from_video.simulated import simulated_examples
from cprtrack.training.logistic_regression import logistic
from cprtrack.training.masks import with_mask

MIN_LENGTH_PX = 14  # a shorter animal has too few pixels for a pose
MIN_BLOB_LENGTH_PX = 8  # a blob may be only the plainest part of an animal
MIN_SIGHTINGS = 3
MIN_POSTURES = 40  # with fewer, simulated animals make up the rest
SAME_POSTURE_LENGTHS = 0.15  # two sightings whose ends are this close show one posture

# Telling head from tail. The numbers are empirical, and are log odds unless their names say otherwise.
MIN_TRAVEL_LENGTHS_PER_S = 0.5
MAX_TRAVEL_LOG_ODDS = 2
TRUSTED_TRAVEL_LENGTHS = (2, 10)  # in all: from where it begins to count to where it counts in full
MIN_CUE_WEIGHT = 0.7
MIN_CUE_AGREEMENT = 0.5  # the share of travelling animals that go the way their shape points
SURE_LOG_ODDS = 1.5  # the draft model learns only from readings that are this sure
TURNED_ROUND_SCORE = -8  # for a reading that the draft turns round
OUTLINE_WEIGHT = 0.5  # of the outline's opinion, beside the draft's

# The draft model is too small to memorise a wrong label, so it can point one out.
DRAFT_POSE = {"samples": 12_000, "phases": 8, "ferns": 24}
DRAFT_VERIFIER = {"samples": 12_000, "phases": 2, "ferns": 64}
MAX_AGREEING_DISTANCE = 3.0  # normalised, between the draft's pose and the outline's
MIN_AGREEING_SHARE = 0.4  # of the lone animals
MIN_VOUCHING_SHARE = 0.7  # the same, if it is in doubt that they are animals

# Outlines are rougher than a person's labels, so a pose counts as right further from one. This normalised
# distance is about 0.3 lengths, or 45 degrees.
MAX_RIGHT_DISTANCE = 4.0

log = logging.getLogger(__name__)


def self_train(
    source: Source, scene: Scene, species: Species, arenas: Arenas | None, view: View | None, seed: int = 0
) -> CprModel:
    """Raises NoPoseError, with the cause, where the animals show no pose that can be learned."""
    too_small = NoPoseError(f"the animals are under {MIN_LENGTH_PX} px long")
    if scene.length_px < MIN_BLOB_LENGTH_PX:
        raise too_small
    sightings, empty, lone_blobs = collect(source, scene, species, arenas, view)
    if len(sightings) < MIN_SIGHTINGS:
        raise NoPoseError(f"no lone {species.name} shows a clean outline")
    if np.median([sighting.outline.length for sighting in sightings]) < MIN_LENGTH_PX:
        raise too_small

    simulated = []
    postures = _count_postures(sightings)
    if postures < MIN_POSTURES:
        log.info(
            f"The video shows only {postures} poses, so learning starts from a simulated {species.name}."
        )
        simulated = simulated_examples(scene.matte, view, species, sightings, np.random.default_rng(seed))
    body = BODIES[species.body_name]
    animals_can_meet = scene.animals > (arenas or Arenas()).count
    settings = TrainingSettings(point_verifier=None, neighbours=animals_can_meet, seed=seed)

    # A draft learns from the surest readings, and then has its say on all of them.
    log_odds = _head_first_log_odds(sightings)
    is_sure = np.abs(log_odds) >= min(SURE_LOG_ODDS, np.median(np.abs(log_odds)))
    surest = _labelled(sightings, is_reversed=log_odds < 0, is_kept=is_sure)
    draft = fit(_examples(_mixed(surest, simulated), empty, body), _draft_settings(settings), finder=False)
    is_reversed, is_agreed = _review(draft, sightings, log_odds)
    if is_agreed.sum() < (MIN_VOUCHING_SHARE if scene.is_doubtful else MIN_AGREEING_SHARE) * lone_blobs:
        raise NoPoseError(f"the outlines show no steady {species.name} shape")

    agreed = _labelled(sightings, is_reversed, is_kept=is_agreed)
    examples = _examples(_mixed(agreed, simulated), empty, body, Skeleton.named(species.point_names))
    model = train_model(examples, settings, MAX_RIGHT_DISTANCE)
    notes = {
        "species": species.name,
        "outlines": len(sightings),
        "kept": len(agreed),
        "simulated": len(simulated),
    }
    return replace(model, notes={"self_trained": notes, "settings": model.notes["settings"]})


def _labelled(sightings: list[Sighting], is_reversed: np.ndarray, is_kept: np.ndarray) -> list[Example]:
    return [sightings[index].examples[int(is_reversed[index])] for index in np.flatnonzero(is_kept)]


def _mixed(real: list[Example], simulated: list[Example]) -> list[Example]:
    """The real ones are repeated, so that the simulated ones do not outweigh them."""
    return real * max(1, len(simulated) // len(real)) + simulated


def _examples(
    animals: list[Example], empty: list[Example], body: Body, skeleton: Skeleton | None = None
) -> Examples:
    return Examples([with_mask(example, body) for example in animals], empty, body, skeleton)


def _draft_settings(settings: TrainingSettings) -> TrainingSettings:
    pose = structs.replace(settings.pose, **DRAFT_POSE)
    verifier = structs.replace(settings.verifier, **DRAFT_VERIFIER)
    return structs.replace(settings, pose=pose, verifier=verifier, neighbours=False)


def _head_first_log_odds(sightings: list[Sighting]) -> np.ndarray:
    """(n,) for each outline's first reading. Travel shows how far the cues of shape hold in this video.

    An animal may back away for a few steps, so travel counts in full only where there is much of it.
    """
    cues = np.array([sighting.outline.cues for sighting in sightings])
    paces = np.array([sighting.speed for sighting in sightings]) / MIN_TRAVEL_LENGTHS_PER_S
    is_travelling = np.abs(paces) > 1
    usual_weights = np.ones(cues.shape[1])
    own_weights = logistic(cues[is_travelling], paces[is_travelling] > 0, usual_weights)
    # A cue that adds little while the animal runs is still needed while it rears, so none is dropped.
    # Both may be wrong, as where lamps make the head the wider end.
    agrees = (cues @ usual_weights > 0) == (paces > 0)
    if np.count_nonzero(agrees & is_travelling) >= MIN_CUE_AGREEMENT * np.count_nonzero(is_travelling):
        own_weights = np.maximum(own_weights, MIN_CUE_WEIGHT)
    by_travel = cues @ own_weights + np.clip(paces, -MAX_TRAVEL_LOG_ODDS, MAX_TRAVEL_LOG_ODDS)

    middles = np.array([sighting.outline.lines.mean() for sighting in sightings])
    steps = np.abs(np.diff(middles)) / np.median([sighting.outline.length for sighting in sightings])
    distance_lengths = np.minimum(steps, 1)[is_travelling[:-1]].sum()
    trust = np.interp(distance_lengths, TRUSTED_TRAVEL_LENGTHS, (0, 1))
    return trust * by_travel + (1 - trust) * cues @ usual_weights


def _count_postures(sightings: list[Sighting]) -> int:
    """How many sightings differ in where their ends are."""
    ends = np.sort(np.array([sighting.outline.lines[0, [0, -1]] for sighting in sightings]), axis=1)
    gaps_px = np.abs(ends[:, None] - ends).max(axis=-1)
    is_alike = gaps_px < SAME_POSTURE_LENGTHS * sightings[0].outline.length
    is_new = np.zeros(len(sightings), bool)
    for index, row in enumerate(is_alike):
        is_new[index] = not row[is_new].any()
    return int(is_new.sum())


def _review(
    draft: CprModel, sightings: list[Sighting], log_odds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each sighting is the other way round, on all the evidence, and whether the draft agrees."""
    patches = unplaced(np.array([sighting.examples[0].image for sighting in sightings]))
    scores = []
    distances = []
    for way in (0, 1):
        labelled = np.array([sighting.examples[way].poses[0] for sighting in sightings])
        poses, own_scores = search.polish(draft, patches, labelled)
        has_stayed = np.abs(wrap(poses[:, ANGLE] - labelled[:, ANGLE])) < np.pi / 2
        scores.append(np.where(has_stayed, own_scores, TURNED_ROUND_SCORE))
        distances.append(draft.body.distance(labelled, poses))
    is_reversed = scores[0] - scores[1] + OUTLINE_WEIGHT * log_odds < 0
    return is_reversed, np.where(is_reversed, distances[1], distances[0]) < MAX_AGREEING_DISTANCE

"""Choose among the refined guesses, or say why none can be trusted. The numbers are empirical."""

from cprtrack.detectors.discovery.evidence import Guess
from cprtrack.detectors.discovery.reading import Wanted
from cprtrack.detectors.discovery.search import overlap

MIN_SCORE = 0.15
MIN_SCORE_IF_CLICKED = 0.01
MIN_CLICKED_SHARE = 0.7

# Something else that scores nearly as well leaves the question open.
MAX_RIVAL_SCORE_SHARE = 0.8
MAX_RIVAL_OVERLAP = 0.3

# One guess gives way to another that contains it.
MIN_CONTAINED_OVERLAP = 0.6
MIN_GROUP_SCORE_SHARE = 0.9
MAX_PART_LENGTH_PX = 20
MIN_WHOLE_LENGTH_RATIO = 1.3
MIN_WHOLE_SCORE_SHARE = 0.7


def in_order_of_trust(guesses: list[Guess]) -> list[Guess]:
    """`guesses` are in the order of their scores, which favours neat parts over wholes."""
    guesses = [guess for guess in guesses if not any(_is_group_of(other, guess) for other in guesses)]
    for guess in guesses[1:]:
        if _is_whole_of(guess, guesses[0]):
            return [guess, *(other for other in guesses if other is not guess)]
    return guesses


def doubt_about(guesses: list[Guess], wanted: Wanted) -> str:
    """Why the first guess cannot be trusted; empty if it can."""
    best, *others = guesses
    if wanted.clicks:
        if best.score < MIN_SCORE_IF_CLICKED or best.reading.clicked_share < MIN_CLICKED_SHARE:
            return "what was clicked cannot be told from its surroundings"
        return ""
    if best.score < MIN_SCORE:
        return f"nothing in it looks and moves plainly like a {wanted.species.name}"
    for other in others:
        is_as_good = other.score > MAX_RIVAL_SCORE_SHARE * best.score
        if is_as_good and overlap(best, other).of_smaller < MAX_RIVAL_OVERLAP:
            return f"two different things in it could be the {wanted.species.name}"
    return ""


def _is_group_of(group: Guess, some: Guess) -> bool:
    """Where the user asks for too few, a guess can learn those that rest as floor, and so hide them."""
    has_more = group.reading.animals > some.reading.animals
    is_as_good = group.score > MIN_GROUP_SCORE_SHARE * some.score
    return has_more and is_as_good and overlap(some, group).of_smaller > MIN_CONTAINED_OVERLAP


def _is_whole_of(whole: Guess, part: Guess) -> bool:
    """A lamp on the head, or the dark core of a fly, is neater than the animal that it belongs to."""
    if part.length_px >= MAX_PART_LENGTH_PX or whole.reading.animals != part.reading.animals:
        return False
    is_larger = whole.length_px > MIN_WHOLE_LENGTH_RATIO * part.length_px
    is_as_good = whole.score > MIN_WHOLE_SCORE_SHARE * part.score
    return is_larger and is_as_good and overlap(part, whole).of_smaller > MIN_CONTAINED_OVERLAP

"""What each measure means, in words that are fit for a methods section."""

from collections.abc import Collection

from cprtrack.analysis.measures import alone, hiding, movement, pairs, swimming, timing
from cprtrack.analysis.measures.zones import WHOLE_BODY, point_of
from cprtrack.imaging.visits import EXIT_MARGIN_LENGTHS
from cprtrack.tracking.recipe import Recipe


def definitions(recipe: Recipe, columns: Collection[str]) -> dict[str, str]:
    """By term, for what was measured with this recipe. `columns` are those of the table of trials."""
    terms = {"Trial": _trial(recipe)} | _movement(recipe) | _zones(recipe)
    if "approach_s" in columns:
        terms |= _pairs(recipe)
    if "swim_s" in columns:
        terms |= _swimming(recipe)
    if "polarisation" in columns:
        terms["Shoal"] = (
            "Cohesion is the distance to the nearest neighbour, and the mean distance of all pairs. "
            "Polarisation is the length of the mean heading vector. Rotation is the size of the mean of "
            "the headings' parts around the shoal's centre. Both run from 0 to 1."
        )
    if recipe.alternation:
        terms["Alternation"] = (
            f"The percent of all runs of {len(recipe.alternation)} successive entries that take in each of "
            f"the arms {', '.join(recipe.alternation)}. Coming back to the same arm is an entry."
        )
    return terms | {name: f"{formula}." for name, formula in recipe.indices.items()}


def _trial(recipe: Recipe) -> str:
    text = "It began at its given start, or else with the video."
    if recipe.start_s == "auto":
        text = (
            f"It began with the first {timing.STEADY_S:g} s in which no hand was in the arena, "
            f"and the animals were found in {timing.MIN_STEADY_SHARE:.0%} of the frames."
        )
    if recipe.duration_s:
        text += f" It lasted up to {recipe.duration_s:g} s."
    if recipe.until_zone:
        text += f" It ended on reaching the zone {recipe.until_zone}."
    if recipe.drawn_on:
        text += " Shapes and scale were drawn on one video, and moved to the others by image registration."
    return f"{text} Time in which an animal was not located counts for no measure."


def _movement(recipe: Recipe) -> dict[str, str]:
    limits = recipe.thresholds
    return {
        "Body length": "The animal's median length.",
        "Distance": "The length of the path of the centre, or of a fish's neck. The path has a corner "
        f"wherever it has gone {movement.MIN_STEP_LENGTHS} body lengths from the last one (at least "
        f"{movement.MIN_POSITION_STEP_PX:g} px for an animal with only a position), so jitter adds nothing. "
        "Mean speed is distance over tracked time.",
        "Freezing": f"{limits.min_freezing_s:g} s or more in which under {limits.freezing_percent:g}% of the "
        f"animal's pixels changed in 0.1 s, as a median over {alone.MOTION_MEDIAN_S} s, and never "
        f"{alone.MAX_SLIGHT_MOTION} times as many. Thin things such as a cable were left out.",
        "Immobile": f"{limits.min_immobile_s:g} s or more under {limits.immobile_lengths_per_s:g} body "
        "lengths per second. Grooming in one place counts.",
        "Running": f"{limits.min_running_s:g} s or more over {limits.running_lengths_per_s:g} body lengths "
        f"per second, as a mean over {movement.SMOOTHING_S} s.",
        "Turning": f"A change of heading by {limits.turn_deg:g}° or more, one way and at over "
        f"{alone.MIN_TURNING_DEG_PER_S}° per second. Clockwise on the screen is positive.",
        "Circling": "A full turn of the heading, without turning back by 90°.",
    }


def _zones(recipe: Recipe) -> dict[str, str]:
    limits = recipe.thresholds
    points = {zone: point_of(zone, recipe) for zone in recipe.zone_names()}
    if not points:
        return {}
    listed = ", ".join(f"{zone}: {point}" for zone, point in points.items())
    terms = {
        "Zones": f"Each was judged by a part of the animal ({listed}). An entry is coming in, or being first "
        f"seen inside. To enter again, it must first be outside by {EXIT_MARGIN_LENGTHS} of its length. "
        "A share is of the time in which that part was located. Latency runs from the trial's start to the "
        "first entry; an animal that never came has none, and is not in that comparison."
    }
    if WHOLE_BODY in points.values():
        terms["Whole body"] = (
            "The animal entered when both its ends were in, and stayed until its centre left."
        )
    if recipe.hidden_zones:
        terms["Hidden zones"] = (
            f"An animal that vanished within {hiding.MAX_DISTANCE_LENGTHS} body lengths of one, and was next "
            f"seen as near to it, was inside meanwhile, if that took {hiding.MIN_HIDING_S} s or more."
        )
    if recipe.object_zones:
        terms["Investigation"] = (
            f"The nose was within {limits.reach_lengths:g} body lengths of the object, the heading within "
            f"{limits.facing_deg:g}° of it, and the centre not on it."
        )
    return terms


def _pairs(recipe: Recipe) -> dict[str, str]:
    limits = recipe.thresholds
    walking = f"over {pairs.MIN_WALKING_LENGTHS_PER_S} body lengths per second"
    return {
        "Approach": f"Moving at {walking} to within {limits.facing_deg:g}° of the other, for at least "
        f"{pairs.MIN_APPROACH_LENGTHS:g} lengths, until their centres were {pairs.MET_LENGTHS} "
        "lengths apart.",
        "Nose to nose": f"{pairs.MIN_MEETING_S} s or more with the noses within {limits.reach_lengths:g} "
        "body lengths, and the headings over 90° apart.",
        "Following": f"{pairs.MIN_FOLLOWING_S} s or more with the nose within {limits.following_lengths:g} "
        f"body lengths of the other's rear end, while both moved at {walking}, within "
        f"{limits.facing_deg:g}° of the line from follower to leader.",
    }


def _swimming(recipe: Recipe) -> dict[str, str]:
    limits = recipe.thresholds
    return {
        "Swim bout": f"From 100 frames a second, the tail swinging by {limits.tail_beat_deg / 2:g}° in "
        f"{swimming.SWING_S} s (or two frames); in slower video, a speed over "
        f"{limits.swimming_lengths_per_s:g} body lengths per second. Pauses under {swimming.MAX_PAUSE_S} s "
        f"were bridged, and a bout had to cover {swimming.MIN_BOUT_LENGTHS} lengths. Its interval runs from "
        "the end of the one before, and its turn is the change of the head's direction.",
        "Tail beat": f"From the peaks of the tail's angle to the trunk, with swings of "
        f"{limits.tail_beat_deg:g}° or more. The amplitude is half the mean swing. A bout needs "
        f"{swimming.MIN_TURNING_POINTS} peaks, and {swimming.MIN_FRAMES_PER_BEAT} frames to a beat.",
    }

"""The one rule for a gap in a recording, which tracking, live runs and reports share."""

MIN_GAP_S = 1.001  # one second, and a little for the rounding of timestamps
MIN_GAP_FRAMES = 5


def longest_step_s(usual_step_s: float = 0.0) -> float:
    """If more time than this passes between two frames, the recording has a gap there.

    `usual_step_s` is the usual time between frames, so that a time-lapse video is not all gaps.
    """
    return max(MIN_GAP_S, MIN_GAP_FRAMES * usual_step_s)

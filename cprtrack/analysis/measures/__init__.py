"""From the poses of one arena to the numbers of its trial.

    track         the poses as arrays, with any knock to the camera undone
    hiding        when an animal that is not seen is in a hidden zone
    timing        when the trial begins and ends
    movement      distance and speed
    zones         when each animal is in each zone
    bouts         what a behaviour is; `alone`, `pairs` and `swimming` find them
    shoals        how a group is arranged in each frame
    trial         all of these for one arena
    periods       the whole trial, equal bins or named epochs
    summary       the measures, summed over periods
    definitions   all of it in words, for the report

Arrays are (frames, animals) unless they say otherwise. A place is a complex number, x + iy.
"""

"""Results of scripted animals, written without any video, and what a report makes of them."""

import numpy as np
import pytest
from support import ROOT, result_of

import cprtrack
from cprtrack.simulate.script import Script

LENGTH = 50
ASSAYS = ROOT / "pipelines" / "assays"


def poses_of(*scripts, fish=False):
    """(frames, animals, D), as long as the shortest script."""
    animals = []
    for script in scripts:
        move = script.movement()
        columns = [move.place.real, move.place.imag, move.heading, np.log(LENGTH), -1.0]
        if fish:
            columns += [move.head_bend, move.tail_bend]
        poses = np.stack(np.broadcast_arrays(*columns), axis=-1)
        poses[np.isnan(move.place)] = np.nan
        animals.append(poses)
    frames = min(map(len, animals))
    return np.hstack([poses[:frames] for poses in animals])


def tour(*places, speed=100):
    """A script that walks through the places. A float among them is a pause of so many seconds."""
    script = Script(places[0])
    for place in places[1:]:
        script.freeze(place) if isinstance(place, float) else script.walk_to(place, speed)
    return script


def tables_of(poses, folder, *, fps=30, arenas=(), events="", **settings):
    """`events` are lines of start_s,end_s,kind,animals,margin,knock."""
    results = result_of(poses, folder, arenas, fps)
    results.path.with_suffix(".events.csv").write_text(f"start_s,end_s,kind,animals,margin,knock\n{events}")
    return cprtrack.report(results.path, **settings)


def trial_of(poses, folder, **settings):
    return tables_of(poses, folder, **settings)["by-trial"].iloc[0]


def about(value, margin=0.07):
    """Within two frames, by default."""
    return pytest.approx(value, abs=margin)

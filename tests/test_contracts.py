"""One suite for every built-in stage: put in its place in a pipeline, each must keep these promises."""

import io
import tracemalloc
from itertools import cycle, islice

import numpy as np
import pytest
from support import measured, same

import cprtrack
from cprtrack.models.model import Model
from cprtrack.records import Frame, Status
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking.assembly import ROLES

SIMULATION = Simulation(Scenario(animals=2, sociability=1, seconds=5, seed=3))
FRAMES = list(SIMULATION.frames())
STAGES = [(role, name) for role, (_, built_in) in ROLES.items() for name in built_in]


@pytest.fixture(params=STAGES, ids="-".join)
def build(request, mouse_model, tmp_path):
    role, name = request.param

    model = (
        Model(mouse_model.cpr, request.getfixturevalue("voting_model").voter)
        if name == "voting"
        else mouse_model
    )

    def make(output="out.csv"):
        stage = {"writers": [{"use": name}]} if role == "writer" else {role: {"use": name}}
        return cprtrack.prepare(
            SIMULATION, tmp_path / output, model=model, animals=2, overwrite=True, **stage
        )[1]

    make.role = role
    return make


def test_each_frame_comes_out_once_in_order_and_well_formed(build):
    results = list(build().track(FRAMES))
    assert [(poses.frame, poses.time_s) for poses in results] == [(f.index, f.time_s) for f in FRAMES]
    for poses in results:
        assert poses.poses.shape == (2, 5) and ((poses.confidence >= 0) & (poses.confidence <= 1)).all()
        assert (np.isnan(poses.poses).any(axis=1) == (poses.status == Status.ABSENT)).all()
    gaps = np.linalg.norm(measured(results)[:, :, None, :2] - SIMULATION.poses[:, None, :, :2], axis=-1)
    assert np.mean(gaps.min(axis=-1) < 20) > 0.7


def test_it_repeats_itself_and_leaves_the_frames_alone(build):
    assert same(list(build().track(FRAMES)), list(build().track(FRAMES)))
    assert all(np.array_equal(frame.image, SIMULATION.image(frame.index)) for frame in FRAMES[::20])


def test_a_blank_picture_has_no_animal(build):
    blank = [
        Frame(f.index, f.time_s, np.full_like(f.image, grey))
        for f, grey in zip(FRAMES, (0, 170, 255), strict=False)
    ]
    assert np.isnan(measured(list(build().track(blank)))).all()


def test_a_restored_state_continues_to_the_same_bytes(build, tmp_path):
    whole = list(build("whole.csv").track(FRAMES))
    first, stored = build(), io.BytesIO()
    before = [poses for frame in FRAMES[:110] for poses in first.push(frame)]
    np.savez(stored, **first.state())
    first.push(FRAMES[140])  # what happens after the state is taken must leave no trace
    first.__exit__(KeyboardInterrupt, KeyboardInterrupt(), None)
    second = build()
    second.restore(dict(np.load(io.BytesIO(stored.getvalue()), allow_pickle=False)))
    assert same(before + list(second.track(FRAMES[110:])), whole)
    for ending in (".csv", ".events.csv"):
        assert (tmp_path / f"out{ending}").read_bytes() == (tmp_path / f"whole{ending}").read_bytes()


def test_memory_does_not_grow_and_no_whole_frame_is_held(mouse_model, tmp_path):
    pipeline, sizes = cprtrack.prepare(SIMULATION, tmp_path / "out.csv", model=mouse_model, animals=2)[1], []
    frames = (Frame(n, n / 30, f.image.copy()) for n, f in enumerate(cycle(FRAMES + FRAMES[::-1])))
    with pipeline:
        for frame in islice(frames, 300):
            pipeline.push(frame)
        tracemalloc.start()
        for frame in islice(frames, 1200):
            pipeline.push(frame)
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert max(sizes[900:]) < 1.1 * max(sizes[:300])
    assert max(sizes) < 90 * FRAMES[0].image.nbytes

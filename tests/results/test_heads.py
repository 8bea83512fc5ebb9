"""A fish's head has a place and a direction of its own."""

import json

import numpy as np
import pytest

import cprtrack
from cprtrack.pose.algebra import as_points
from cprtrack.pose.bodies import THREE_PART, three_part_from
from cprtrack.records import Poses
from cprtrack.results.edits import Edit
from cprtrack.writers.table import CsvWriter

HEAD = ["head_centre_x", "head_centre_y", "head_heading_deg"]


@pytest.fixture
def head_fixed(tmp_path):
    """A larva of 90 px, whose snout is at (200, 100) and points right. Its tail beats."""
    writer = CsvWriter(tmp_path / "larva.csv", THREE_PART, px_per_cm=10)
    for frame in range(50):
        beat = np.sin(frame)
        joints = 200 + 100j - 30 * np.cumsum([0, 1, np.exp(1j * beat), np.exp(2j * beat)])
        pose = three_part_from(as_points(joints), 0.1)
        writer.write(Poses(frame, frame / 100, pose[None], np.zeros(1, int), np.ones(1)))
    writer.close(finished=True)
    (tmp_path / "larva.json").write_text(json.dumps({"settings": {"px_per_cm": 10}}))
    return cprtrack.load(writer.path)


def test_a_head_fixed_larva_neither_travels_nor_turns(head_fixed):
    table = head_fixed.table
    assert np.ptp(table["y"]) > 20 and np.ptp(table["heading_deg"]) > 100
    assert np.abs(table[HEAD] - [185, 100, 0]).max(axis=None) < 0.02
    assert np.abs(table["head_centre_x_cm"] - 18.5).max() < 0.01
    assert cprtrack.report(head_fixed.path)["by-trial"]["distance"].item() == 0


def test_a_flip_moves_the_head_to_the_other_end(head_fixed):
    table = head_fixed.edited([Edit("flip", 0, 0, (0,))]).table
    assert table.loc[0, [*HEAD, "head_centre_x_cm"]].tolist() == pytest.approx([125, 100, 180, 12.5])
    assert table[1:].equals(head_fixed.table[1:])

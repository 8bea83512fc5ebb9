"""The recipes and scripts in pipelines/ run as they are."""

import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, SAMPLES, rows

PIPELINES = ROOT / "pipelines"
SHOAL_RECIPE = PIPELINES / "shoal.toml"
MOUSE_RECIPES = sorted(set(PIPELINES.glob("*.toml")) - {SHOAL_RECIPE})


def share_found(table):
    return np.mean([row["status"] != "absent" for row in table])


@pytest.mark.parametrize("recipe", MOUSE_RECIPES, ids=lambda path: path.stem)
def test_ready_recipes_track_the_mouse(cli, model_file, tmp_path, recipe):
    out = tmp_path / "out.csv"
    result = cli("track", SAMPLES / "mouse.mp4", "--model", model_file, "--pipeline", recipe, "-o", out)
    assert result.exit_code == 0
    assert len(rows(out)) == 600
    assert share_found(rows(out)) > 0.98


@pytest.mark.slow
def test_the_shoal_recipe_needs_no_model(cli, tmp_path):
    out = tmp_path / "out.csv"
    assert cli("track", SAMPLES / "shoal.mp4", "--pipeline", SHOAL_RECIPE, "-o", out).exit_code == 0
    assert len(rows(out)) == 2400
    assert share_found(rows(out)) > 0.98


@pytest.mark.parametrize(
    ("name", "says"), [("iterate", "travelled"), ("own_loop", "3.967 s"), ("custom_stage", "'tracked': 120")]
)
def test_python_examples_print_their_result(clip, model_file, tmp_path, name, says):
    command = [sys.executable, PIPELINES / f"{name}.py", clip, model_file]
    if name == "custom_stage":
        command.append(tmp_path / "out.csv")
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert says in done.stdout

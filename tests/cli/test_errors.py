"""What the user can mend is explained in one line."""

import pytest


@pytest.mark.parametrize("damage", ["missing", "empty", "junk", "half"])
@pytest.mark.parametrize("name", ["bad.mp4", "bad.npz", "bad.csv", "bad.slp", "bad.png"])
def test_bad_input_gets_one_line_and_harms_nothing(cli, clip, model_file, tmp_path, name, damage):
    bad = tmp_path / name
    whole = clip.read_bytes() if name == "bad.mp4" else model_file.read_bytes()
    contents = {"empty": b"", "junk": b"junk\n" * 99, "half": whole[: len(whole) // 2]}
    if damage != "missing":
        bad.write_bytes(contents[damage])
    results = tmp_path / "results"
    results.mkdir()
    for earlier in ("out.csv", "out.json", "out.npz"):
        (results / earlier).write_text("earlier")
    commands = {
        "bad.mp4": ("track", bad, "--model", model_file, "-o", results / "out.csv"),
        "bad.npz": ("track", clip, "--model", bad, "-o", results / "out.csv"),
        "bad.png": ("predict", bad, "--model", model_file, "-o", results / "out.csv"),
        "bad.csv": ("train", bad, "-o", results / "out.npz"),
        "bad.slp": ("train", bad, "-o", results / "out.npz"),
    }

    result = cli(*commands[name], "--overwrite")

    assert result.exit_code == 1
    assert name in result.stderr
    assert result.stderr.count("\n") == 1
    assert [file.read_text() for file in results.iterdir()] == ["earlier"] * 3


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("animals = 0", "animals"),
        ("animal = 2", "unknown field `animal`"),
        ("fps = 29,97", "not valid TOML"),
        ("[selector]\nuse = 'best'", "no selector is called 'best'"),
        ("[selector]\nlook_ahead_s = -1", "do not suit"),
        ("[detector]\nuse = 'nowhere:Thing'", "cannot load"),
        ("[detector]\nuse = 'fractions:Fraction'", "methods of a detector"),
        ("arena = 'circle:9000,9000,5'", "covers nothing"),
        ("start_s = 99", "no frames"),
    ],
)
def test_a_wrong_recipe_is_explained(cli, clip, model_file, tmp_path, recipe, message):
    recipe_file = tmp_path / "recipe.toml"
    recipe_file.write_text(recipe)
    result = cli("track", clip, "--model", model_file, "--pipeline", recipe_file, "-o", tmp_path / "out.csv")
    assert result.exit_code == 1
    assert message in result.stderr

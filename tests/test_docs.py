"""The manual's commands and examples run as written, and its links lead somewhere."""

import re
import shlex
import shutil
from contextlib import chdir

import pytest
from support import ROOT, SAMPLES

import cprtrack

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: .* -->\n)?```(sh|python)\n((?s:.*?))```")


def blocks(page):
    return [(kind, code) for skipped, kind, code in BLOCK.findall(page.read_text("utf-8")) if not skipped]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, mouse_model):
    """With the model and the result that the training page leaves, which other pages use."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("sample_videos", "pipelines"):
        shutil.copytree(ROOT / name, folder / name)
    cprtrack.save_model(mouse_model, folder / "out/mouse.npz")
    cprtrack.track(SAMPLES / "mouse.mp4", folder / "out/mouse.csv", model=mouse_model)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
@pytest.mark.slow
def test_examples_run(page, checkout, cli, tmp_path):
    makes_its_own = page.stem in ("README", "training")
    shutil.copytree(checkout, tmp_path, dirs_exist_ok=True, ignore=lambda *_: ["out"] * makes_its_own)
    with chdir(tmp_path):
        for kind, code in blocks(page):
            if kind == "python":
                exec(code, {"__name__": "__main__"})
            for words in re.findall(r"(?:^|\.venv/bin/)cprtrack (.*)", code, re.MULTILINE) * (kind == "sh"):
                done = cli(*(given := shlex.split(words)))
                assert done.exit_code == 0, done.output
                assert "-o" not in given or (tmp_path / given[given.index("-o") + 1]).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

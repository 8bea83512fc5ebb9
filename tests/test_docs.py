"""The manual's examples run as written, its links lead somewhere, and what it names is in the product."""

import ast
import inspect
import re
import shlex
import shutil
import tomllib
from contextlib import chdir

import msgspec
import pytest
from support import ROOT, SAMPLES

import cprtrack
from cprtrack.analysis.exports.run import FORMATS
from cprtrack.cli import main
from cprtrack.results.concerns import MIN_IDENTITY_ACCURACY
from cprtrack.results.coverage import LONG_LOSS_S, LOW_CONFIDENCE
from cprtrack.study.tasks import OUR_COLUMNS
from cprtrack.tracking.measuring import Thresholds
from cprtrack.tracking.recipe import Recipe, recipe_of

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
# These also name the options of benchmarks and of other programs.
DEVELOPERS_PAGES = ("contributing", "figures")
OPTION = re.compile(r"(?<=[`\s])--[a-z][a-z-]*")
BLOCK = re.compile(r"(<!-- not run: .* -->\n)?```(sh|python)\n((?s:.*?))```")


def blocks(page):
    return [(kind, code) for skipped, kind, code in BLOCK.findall(page.read_text("utf-8")) if not skipped]


def text_of(page):
    return (DOCS / f"{page}.md").read_text("utf-8")


def section_of(page, heading):
    return text_of(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]


def names_in(text):
    """The words that are set as code."""
    return {word for code in re.findall(r"`([^`\n]+)`", text) for word in re.findall(r"[\w-]+", code)}


def first_column_of(text):
    return set(re.findall(r"`(.*?)`", " ".join(re.findall(r"^\| (`.*?) \|", text, re.MULTILINE))))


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


def test_every_picture_is_shown():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    for picture in (DOCS / "pictures").iterdir():
        assert f"pictures/{picture.name})" in manual


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    for page in DOCS.glob("*.md"):
        assert f"](docs/{page.name}) |" in readme


def test_the_pages_that_the_code_names_exist():
    for module in (ROOT / "cprtrack").rglob("*.py"):
        for page in re.findall(r"docs/[\w-]+\.md", module.read_text("utf-8")):
            assert (ROOT / page).exists(), module


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem not in DEVELOPERS_PAGES], ids=lambda page: page.stem
)
def test_options_exist(page):
    known = {
        name
        for command in main.commands.values()
        for option in command.params
        for name in (*option.opts, *option.secondary_opts)
    }
    text = re.sub(r"`pip install .*?`", "", page.read_text("utf-8"))
    assert set(OPTION.findall(text)) <= known


def test_quoted_messages_are_the_products_own():
    texts = [
        node.value
        for module in (ROOT / "cprtrack").rglob("*.py")
        for node in ast.walk(ast.parse(module.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    prose = re.sub(r"`[^`\n]+`", "", text_of("troubleshooting"))
    quotes = re.findall(r'"(.*?)"', prose)
    assert quotes
    for quote in quotes:
        for words in quote.split(" … "):  # which stands for a number
            assert any(words in text for text in texts), quote


def test_warnings_come_at_the_limits_that_are_given():
    warnings = section_of("troubleshooting", "It warns")
    assert f"not measured for {LONG_LOSS_S:g} s" in warnings
    assert f"rows are under {LOW_CONFIDENCE} " in warnings
    assert f"under {MIN_IDENTITY_ACCURACY:.0%} of the rows" in warnings


def test_the_options_that_are_no_keys_of_a_recipe_are_listed():
    options = [option for option in main.commands["track"].params if option.param_type_name == "option"]
    without_key = {option.opts[-1] for option in options if option.name not in Recipe.__struct_fields__}
    listed = re.search(r"have no key:(.*)", text_of("recipes"))[1]
    assert set(OPTION.findall(listed)) == without_key


def test_every_key_of_a_recipe_is_described():
    set_by_batch = {"own_keys"}
    assert set(Recipe.__struct_fields__) - set_by_batch <= names_in(text_of("recipes") + text_of("studies"))


def test_the_example_is_a_recipe():
    assert recipe_of(tomllib.loads(re.search(r"```toml\n([^`]*)", text_of("recipes"))[1])).zones


def test_batch_takes_the_options_of_track_but_for_preview():
    track, batch = ({option.name for option in main.commands[name].params} for name in ("track", "batch"))
    assert track - batch == {"video", "preview"}


def test_the_functions_that_take_a_recipe_are_listed():
    introduction = text_of("stages").split("\n## ")[0]
    functions = first_column_of(introduction)
    assert set(main.commands) - functions == {"cameras"}
    take_a_recipe = first_column_of(re.search(r".*the keys of a \[recipe.*", introduction)[0])
    for name in functions:
        lists_settings = "Settings (docs/recipes.md)" in inspect.getdoc(getattr(cprtrack, name))
        assert lists_settings == (name in take_a_recipe), name


def test_thresholds_have_the_defaults_that_are_given():
    given = re.findall(r"`(\w+) = ([\d.]+)`", section_of("studies", "Behaviours"))
    assert {name: float(value) for name, value in given} == msgspec.to_builtins(Thresholds())


def test_every_assay_is_listed():
    assays = {recipe.stem for recipe in (ROOT / "pipelines/assays").glob("*.toml")}
    assert first_column_of(section_of("studies", "Assays")) == assays


def test_every_column_of_a_sheet_is_listed():
    assert set(OUR_COLUMNS) <= names_in(section_of("clusters", "A sheet"))


def test_every_export_is_listed():
    assert first_column_of(section_of("results", "Exports")) == {"--to", *FORMATS}

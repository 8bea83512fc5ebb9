"""The page in a real browser, used as a person would use it."""

import runpy

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from support import SAMPLES
from webapp_support import Tab

import cprtrack
from cprtrack.labels.files import read_labels
from cprtrack.pose.species import DEFAULT_SPECIES, SPECIES
from cprtrack.simulate import Simulation
from cprtrack.tracking.recipe import make_recipe

pytestmark = pytest.mark.slow

HOSTILE = "=<img src=x onerror=alert(1)>"  # a name that is a formula to a spreadsheet, and markup to a page
TRUTH = Simulation(runpy.run_path(str(SAMPLES / "make.py"))["SAMPLES"]["mouse"])
NAMES = ("snout", "leftear", "rightear", "tailbase")


def true_points(frame):
    return TRUTH.points[frame, 0]


def expect_saved(tab):
    expect(tab.page.locator("#label-state")).to_contain_text("Saved")


def set_up(tab, folder):
    page = tab.page
    expect(page.locator("#detections")).to_have_text("1 in this frame")
    expect(page.get_by_label("Species").locator("option")).to_have_text(list(SPECIES))
    tab.press("Arena")
    tab.drag((15, 15), (385, 285))
    expect(page.locator("#shapes li")).to_have_count(1)
    tab.press("Zone")
    page.get_by_label("Name").fill(HOSTILE)
    page.get_by_label("Shape").select_option("polygon")
    for corner in ((30, 30), (200, 30), (200, 270), (30, 270), (30, 30)):
        tab.click(corner)
    expect(page.locator("#shapes")).to_contain_text(HOSTILE)
    tab.press("Scale bar")
    tab.drag((50, 150), (250, 150))
    expect(page.get_by_label("Pixels per cm")).not_to_have_value("")
    tab.screenshot("setup")
    recipe = make_recipe(folder / "cprtrack-project/recipe.toml")
    assert recipe.px_per_cm == pytest.approx(20, 0.01)
    assert recipe.zones[0].startswith(f"{HOSTILE}=polygon:")
    assert np.allclose(recipe.arenas.shapes[0].bounds(), [(15, 15), (385, 285)], atol=0.6)


def label_varied_frames(tab, folder):
    page = tab.page
    tab.press("2 Label")
    names_field = page.get_by_role("textbox", name="Points")
    expect(names_field).to_have_value("\n".join(DEFAULT_SPECIES.label_names))
    names_field.fill(f"snout\nleftear\nrightear\n{HOSTILE}")
    tab.screenshot("plan")
    tab.press("Start labelling")
    tab.press("10 varied")
    expect(page.locator("#queue button")).to_have_count(10)
    frames = [int(text) for text in page.locator("#queue button").all_inner_texts()]
    for frame in frames:
        tab.wait_for_frame(frame)
        for point in true_points(frame):
            tab.click(point)
        expect_saved(tab)
        page.keyboard.press("Enter")
    labels = read_labels(folder / "cprtrack-project")
    assert labels.names == (*NAMES[:3], HOSTILE)
    labelled = [still.points[0] for still in labels.stills]
    expected = [true_points(frame) for frame in sorted(frames)]
    assert np.allclose(labelled, expected, atol=0.6)


def train_and_correct_a_guess(tab, folder):
    page = tab.page
    page.keyboard.press("t")
    expect(page.locator("#held-out")).to_contain_text("Trained on 10 animals")
    tab.press("10 doubtful")
    expect(page.locator("#label-state")).to_contain_text("guess")
    tab.screenshot("guess")
    page.keyboard.press("h")
    expect_saved(tab)
    animals = [still.points[0] for still in read_labels(folder / "cprtrack-project").stills]
    (without_snout,) = [points for points in animals if np.isnan(points[0]).all()]
    assert np.abs(without_snout[1:] - true_points(tab.frame)[1:]).max() < 70
    page.keyboard.press("Control+z")
    expect(page.locator("#label-state")).to_contain_text("guess")
    assert len(read_labels(folder / "cprtrack-project").stills) == 10


def track_and_correct(tab, folder):
    page = tab.page
    path = folder / "mouse.poses.csv"
    tab.press("3 Track and review")
    tab.press("Track this video")
    expect(page.locator("#now")).to_contain_text("tracked")
    raw = cprtrack.load(path)
    before = path.read_bytes()
    _, points = raw.points()
    snout_errors = np.linalg.norm(points[:, 0, 0, :2] - TRUTH.points[:, 0, 0], axis=-1)
    assert np.median(snout_errors) < 3
    for frame, key in ((20, "["), (40, "]")):
        tab.go(frame)
        page.keyboard.press(key)
    page.keyboard.press("f")
    expect(page.locator("#edits")).to_have_text("flip 0, frames 20 to 40")
    tab.screenshot("review")
    turned = np.abs(cprtrack.load(path).table["heading_deg"] - raw.table["heading_deg"]).round() == 180
    assert np.flatnonzero(turned).tolist() == list(range(20, 41))
    assert path.read_bytes() == before
    tab.press("Play")
    expect(page.locator("#canvas")).not_to_have_attribute("data-frame", "40")


def test_from_a_video_to_a_report(browser, serve):
    server, folder = serve("mouse.mp4")
    tab = Tab(browser, server)
    set_up(tab, folder)
    label_varied_frames(tab, folder)
    train_and_correct_a_guess(tab, folder)
    track_and_correct(tab, folder)
    tab.press("4 Report")
    tab.press("Make the report")
    expect(tab.page.frame_locator("#page").locator("dl")).to_contain_text(HOSTILE)
    tab.screenshot("report")
    zones = pd.read_csv(folder / "mouse.poses.report.by-zone.csv")
    assert zones["zone"].tolist() == [f"'{HOSTILE}"]
    assert zones["time_s"].sum() == pytest.approx((TRUTH.poses[:, 0, 0] < 200).sum() / 30, abs=0.3)
    assert set(pd.read_csv(folder / "mouse.poses.report.by-animal.csv")["unit"]) == {"cm"}
    assert not tab.problems
    assert not tab.page.locator("img").count()


def test_two_tabs_on_one_frame_keep_each_others_points(browser, serve):
    server, folder = serve("mouse.mp4")
    server.call("labels/plan", kind="keypoints", points=NAMES)
    server.call("labels/update", video="mouse.mp4", frame=0, after=[true_points(0).tolist()])
    tabs = Tab(browser, server), Tab(browser, server)
    for tab in tabs:
        tab.press("2 Label")
        expect_saved(tab)
    for tab, point, target in zip(tabs, (0, 3), ((100, 100), (300, 200)), strict=True):
        with tab.page.expect_response("**/labels/update"):
            tab.drag(true_points(0)[point], target)
    expected = [(100, 100), *true_points(0)[1:3], (300, 200)]
    assert np.allclose(read_labels(folder / "cprtrack-project").stills[0].points[0], expected, atol=0.6)


@pytest.mark.parametrize("kind", ["ellipse", "three-part"])
def test_poses_of_several_animals_are_drawn_from_tail_to_head(browser, serve, kind):
    server, folder = serve("mouse.mp4")
    tab = Tab(browser, server)
    tab.press("2 Label")
    tab.page.get_by_label("Kind").select_option(kind)
    tab.press("Start labelling")
    expect(tab.page.locator("#label-state")).to_contain_text("Drag")
    tab.drag((100, 100), (160, 100))
    expect_saved(tab)
    tab.page.keyboard.press("a")
    with tab.page.expect_response("**/labels/update"):
        tab.drag((300, 200), (300, 140))
    tab.screenshot(kind)
    labels = read_labels(folder / "cprtrack-project/labeled-data/mouse/poses.csv")
    expected = [(130, 100, 0, np.log(60)), (300, 170, -np.pi / 2, np.log(60))]
    assert labels.body.name == kind
    assert not tab.problems
    assert np.allclose(labels.stills[0].poses[:, :4], expected, atol=[0.6, 0.6, 0.02, 0.02])
    with tab.page.expect_response("**/labels/update"):
        tab.drag((160, 100), (170, 130))
    with tab.page.expect_response("**/labels/update"):
        tab.page.keyboard.press("Control+z")
    undone = read_labels(folder / "cprtrack-project/labeled-data/mouse/poses.csv")
    assert np.allclose(undone.stills[0].poses, labels.stills[0].poses, atol=0.02)


def test_identities_are_swapped_over_a_range_and_the_swap_undone(browser, serve, mouse_model):
    server, folder = serve("two_mice.mp4")
    path = folder / "out/pair.csv"
    cprtrack.track(folder / "two_mice.mp4", path, model=mouse_model, animals=2)
    raw = cprtrack.load(path).poses()
    tab = Tab(browser, server)
    tab.press("3 Track and review")
    tab.page.get_by_label("From frame").fill("50")
    tab.press("Swap identities")
    expect(tab.page.locator("#edits li")).to_have_count(1)
    tab.screenshot("pair")
    swapped = np.concatenate([raw[:50], raw[50:, ::-1]])
    assert np.array_equal(cprtrack.load(path).poses(), swapped, equal_nan=True)
    tab.press("Undo")
    expect(tab.page.locator("#edits li")).to_have_count(0)
    assert np.array_equal(cprtrack.load(path).poses(), raw, equal_nan=True)
    assert not tab.problems

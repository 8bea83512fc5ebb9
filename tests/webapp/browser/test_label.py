import runpy

import numpy as np
import pandas as pd
import pytest
import yaml
from selenium.webdriver import Keys
from support import SAMPLES
from webapp_support import TWO_POINT_PLAN

from cprtrack.labels.files import read_labels
from cprtrack.simulate import Simulation

FIRST = [(100, 100), (160, 100)]
SECOND = [(200, 200), (260, 200)]
# Whether the page would ask before it is left.
WOULD_WARN = 'return !dispatchEvent(new Event("beforeunload", { cancelable: true }))'


@pytest.fixture
def labelling(open_app):
    tab, server, folder = open_app("two_mice.mp4")
    server.set_plan(**TWO_POINT_PLAN)
    tab.open("Label")

    def saved(frame=0):
        tab.wait_until_saved()
        return np.array(server.call("labels/frame", video="two_mice.mp4", frame=frame)["saved"] or [], float)

    return tab, saved, folder


def click_all(tab, places):
    for place in places:
        tab.click(place)


def test_labels_train_a_model_whose_guess_is_corrected(open_app):
    truth = Simulation(runpy.run_path(str(SAMPLES / "make.py"))["SAMPLES"]["mouse"]).points[:, 0]
    tab, server, folder = open_app("mouse.mp4")
    tab.open("Label")
    tab.press("Start labelling")
    tab.press("10 varied")
    tab.expect_count("#queue button", 10)
    frames = [int(text) for text in tab.texts("#queue button")]
    for frame in frames:
        tab.wait_for_frame(frame)
        click_all(tab, truth[frame])
        tab.key(Keys.ENTER)
    tab.wait_until_saved()
    labelled = [still.points[0] for still in read_labels(folder / "cprtrack-project").stills]
    assert np.allclose(labelled, truth[sorted(frames)], atol=1)

    tab.press("Train")
    tab.expect("#held-out", "Trained on 10 animals")
    assert server.call("cohort")["models"]["chosen"] == "cprtrack-project/model.npz"
    tab.press("10 doubtful")
    tab.expect("#prompt", "guess")
    tab.key("h")
    tab.expect("#panel", "11 labelled")
    tab.press("Undo")
    tab.expect("#panel", "10 labelled")


def test_the_click_after_an_animals_last_point_moves_none(labelling):
    tab, saved, _ = labelling
    click_all(tab, [*FIRST, SECOND[0]])
    assert np.allclose(saved(), [FIRST], atol=1)

    tab.open("Set up")
    tab.fill("Animals in each arena", "2")
    tab.open("Label")
    tab.go(5)
    click_all(tab, [*FIRST, *SECOND, (300, 50)])
    assert np.allclose(saved(5), [FIRST, SECOND], atol=1)


def test_no_label_changes_while_the_points_are_being_changed(labelling):
    tab, saved, _ = labelling
    click_all(tab, FIRST)
    tab.go(1)
    tab.press("Change the points")
    tab.key(Keys.ARROW_LEFT)
    tab.wait_for_frame(0)
    tab.key(Keys.BACKSPACE)
    tab.click((300, 50))
    tab.press("Cancel")
    tab.expect("#prompt", "Labelled")
    tab.click((300, 50))
    assert np.allclose(saved(), [FIRST], atol=1)


def test_undo_outlasts_a_change_of_screen_and_of_the_points(labelling):
    tab, saved, _ = labelling
    click_all(tab, FIRST)
    tab.drag(FIRST[0], (50, 50))
    tab.press("Change the points")
    tab.type("Point 1", "nose")
    tab.press("Add a point")
    tab.type("Point 3", "ear")
    tab.press("Save")
    tab.expect("#points", "nose tailbase ear")
    tab.open("Videos")
    tab.open("Label")
    tab.key(Keys.CONTROL, "z")
    tab.wait_until_saved()
    tab.key(Keys.CONTROL, Keys.SHIFT, "z")
    tab.key(Keys.CONTROL, "z")
    tab.wait_until_saved()
    assert not tab.all("#message.error")
    assert not tab.browser.execute_script(WOULD_WARN)
    tab.press("Change the points")
    tab.press("Remove point 3")
    tab.press("Save")
    tab.expect_count("#points li", 2)
    assert np.allclose(saved(), [FIRST], atol=1)


def test_labels_stay_in_view_when_their_video_is_renamed(labelling):
    tab, saved, folder = labelling
    click_all(tab, FIRST)
    assert len(saved()) == 1
    (folder / "two_mice.mp4").rename(folder / "pair 7.mp4")
    tab.open("Videos")
    tab.open("Label")
    assert tab.value("Video") == "pair 7.mp4"
    tab.expect("#prompt", "Labelled")


def test_a_deeplabcut_project_with_no_video_is_corrected(open_app, deeplabcut_project):
    tab, _, folder = open_app()
    tab.press("Open the labels")
    tab.expect("#panel", "2 labelled")
    tab.drag((160, 100), (170, 140))
    tab.press("Change the points")
    tab.type("Point 1", "nose")
    tab.press("Save")
    tab.expect("#points", "nose")
    tab.go(1)
    tab.press("Remove frame")
    tab.expect("#panel", "1 labelled")

    table = pd.read_hdf(folder / "labeled-data/day1/CollectedData_Lab.h5")["Lab"]
    assert table.index.tolist() == [("labeled-data", "day1", "img00.jpg")]
    expected = [100.12, 100, 170, 140, 200, 200, 260, 200.99, 5.5, 6.5]
    assert table.iloc[0].tolist() == pytest.approx(expected, abs=1)
    assert table["white"].columns.unique("bodyparts").tolist() == ["nose", "tailbase"]
    config = (folder / "config.yaml").read_text()
    assert config.startswith("# Project definitions")
    assert yaml.safe_load(config)["skeleton"] == [["nose", "tailbase"]]


@pytest.mark.parametrize("kind", ["Ellipse (mouse)", "Three parts (fish)"])
def test_poses_of_several_animals_are_drawn_from_tail_to_head(open_app, kind):
    tab, _, folder = open_app("mouse.mp4")
    tab.open("Label")
    tab.select("Kind", kind)
    tab.press("Start labelling")
    tab.expect("#prompt", "Drag from the tail")
    tab.drag((100, 100), (160, 100))
    tab.key("a")
    tab.drag((300, 200), (300, 140))
    tab.wait_until_saved()
    tab.drag((160, 100), (170, 130))
    tab.key(Keys.CONTROL, "z")
    tab.wait_until_saved()
    (still,) = read_labels(folder / "cprtrack-project/labeled-data/mouse/poses.csv").stills
    expected = [(130, 100, 0, np.log(60)), (300, 170, -np.pi / 2, np.log(60))]
    assert np.allclose(still.poses[:, :4], expected, atol=[1, 1, 0.03, 0.03])

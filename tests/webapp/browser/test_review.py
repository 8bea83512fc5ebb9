import shutil

import numpy as np
import pytest
from selenium.webdriver import Keys

import cprtrack
from cprtrack.labels.files import read_labels
from cprtrack.simulate import Scenario
from cprtrack.simulate.plate import Plate
from cprtrack.writers.encoder import encode

SWAPPED_FROM = 37


@pytest.fixture
def reviewing(open_app, folder, tracked_pair):
    """The tracker has exchanged the two mice, somewhere within an episode from 1 s to 3 s."""
    shutil.copytree(tracked_pair, folder, dirs_exist_ok=True)
    path = folder / "out/pair.csv"
    table = cprtrack.load(path).table
    table.loc[table["frame"] >= SWAPPED_FROM, "animal"] ^= 1
    table.sort_values(["frame", "animal"]).to_csv(path, index=False)
    path.with_suffix(".events.csv").write_text("start_s,end_s,kind,animals,margin\n1,3,identity,0 1,0\n")
    tab, server, _ = open_app()
    tab.open("Review")

    def results():
        tab.wait_until_saved()
        return cprtrack.load(path)

    return tab, results, server


def test_an_episode_opens_where_its_swap_mends_the_paths_and_is_checked(reviewing, tracked_pair):
    tab, results, _ = reviewing
    tab.key("n")
    tab.wait_for_frame(SWAPPED_FROM)
    tab.key("s")
    tab.expect("#edits", "Swapped")
    tab.screenshot("review")
    assert np.array_equal(results().poses(), cprtrack.load(tracked_pair / "out/pair.csv").poses())
    tab.press("Checked, next")
    tab.wait_for("#doubts li:first-child .checked")
    tab.reload()
    tab.wait_for("#doubts li:first-child .checked")


def test_an_edit_is_checked_before_it_is_sent(reviewing):
    tab, results, _ = reviewing
    tab.key("f")
    tab.expect("#message.error", "First choose the frames")
    tab.fill("To", "150")
    tab.expect("#message.error", "To: give a whole number from 0 up to 149.")
    assert tab.value("To") == ""
    tab.select("Animal", "1")
    tab.until(lambda: tab.field("Swap with").text.split() == ["0"])
    assert results().edits == ()


def test_any_edit_is_removed_and_redone_and_a_wrong_stretch_is_not_measured(reviewing, folder):
    tab, results, _ = reviewing
    tab.fill("From", "30")
    tab.fill("To", "40")
    tab.type("To", "59")
    tab.press("Mark as wrong")  # straight after typing
    tab.press("Flip")
    tab.expect_count("#edits li", 2)
    assert cprtrack.report(folder)["by-trial"]["tracked_s"].tolist() == pytest.approx([4, 5], abs=0.01)

    tab.press("Remove edit 1")
    assert [edit.kind for edit in results().edits] == ["flip"]
    tab.open("Videos")
    tab.open("Review")
    tab.key(Keys.CONTROL, "z")
    assert [edit.kind for edit in results().edits] == ["wrong", "flip"]
    tab.key(Keys.CONTROL, Keys.SHIFT, "z")
    assert [edit.kind for edit in results().edits] == ["flip"]


def test_a_pose_is_dragged_right_and_becomes_a_label(reviewing, folder):
    tab, results, _ = reviewing
    tab.go(9)
    _, points = results().points()
    snout = points[9, 1, 0, :2]
    tab.drag(snout, snout + 12)
    tab.expect("#edits", "Placed animal 1")
    assert np.allclose(results().points()[1][9, 1, 0], (*snout + 12, 1), atol=1)

    tab.select("Animal", "0")
    tab.press("Draw anew")
    tab.drag((100, 50), (160, 50))
    tab.expect_count("#edits li", 2)
    assert np.allclose(results().poses()[9, 0, :3], (130, 50, 0), atol=1)
    tab.press("Keep as a label")
    tab.expect("#message", "now a label")
    (still,) = read_labels(folder / "cprtrack-project").stills
    assert np.allclose(still.points, results().points()[1][9, :, :, :2], atol=0.02)


def test_the_timeline_shows_visits_and_bouts_and_takes_a_click_during_play(reviewing):
    tab, _, server = reviewing
    picture = tab.wait_for("#canvas").rect
    everywhere = {"key": "zones", "kind": "circle", "name": "box", "points": [[200, 150], [500, 150]]}
    server.call("setup/shape", video="two_mice.mp4", new=everywhere)
    tab.reload()
    tab.wait_for("#timeline[aria-label*='in box']")
    behaviour = server.call("review/behaviour", result="out/pair.csv")
    assert behaviour["visits"] == [["box", [[0, 149]]]]
    tab.wait_for(f"#timeline[aria-label*='{behaviour['bouts'][0][0]}']")
    assert tab.wait_for("#canvas").rect == picture

    tab.go(150)
    tab.press("Play")
    tab.until(lambda: tab.frame > 150)
    box = tab.wait_for("#timeline").rect
    tab.drag_on_screen((round(box["x"]) + 120, round(box["y"]) + 10))
    tab.until(lambda: 10 < tab.frame < 150)


def test_a_plate_with_positions_only_can_be_reviewed(open_app, folder):
    plate = Plate(Scenario("fish", seconds=3, size=(60, 60), length_px=12, seed=4), 2, 3)
    video = encode(folder / "plate.mp4", plate.frames())
    cprtrack.track(video, folder / "plate.poses.csv", species="fish", wells="2x3")
    tab, _, _ = open_app(frame_size=(180, 120))
    tab.open("Review")
    tab.expect("#now", "tracked")
    assert not {"Flip", "Swap"} & set(tab.texts("button"))
    tab.drag(cprtrack.load(folder / "plate.poses.csv").poses()[0, 0, :2], (30, 30))
    tab.expect("#edits", "Placed")
    assert np.allclose(cprtrack.load(folder / "plate.poses.csv").poses()[0, 0, :2], (30, 30), atol=1)

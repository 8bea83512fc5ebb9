import pytest
from playwright.sync_api import expect
from webapp_support import Tab

import cprtrack
from cprtrack.simulate import Scenario
from cprtrack.simulate.plate import Plate
from cprtrack.writers.encoder import encode


@pytest.mark.slow
def test_a_plate_with_positions_only_can_be_reviewed(browser, serve, tmp_path):
    folder = tmp_path / "videos"
    folder.mkdir()
    plate = Plate(Scenario("fish", seconds=3, size=(60, 60), length_px=12, seed=4), 2, 3)
    video = encode(folder / "plate.mp4", plate.frames())
    cprtrack.track(video, folder / "plate.poses.csv", species="fish", wells="2x3")
    server, _ = serve()
    first, *_ = server.call("review/frame", result="plate.poses.csv", frame=0)
    assert first["line"] is None
    assert first["centre"] == pytest.approx(plate.poses()[0, 0, :2], abs=6)

    tab = Tab(browser, server, frame_size=(180, 120))
    tab.press("3 Track and review")
    expect(tab.page.locator("#now")).to_contain_text("Animal 0: tracked")
    expect(tab.page.get_by_role("button", name="Flip heading")).to_have_count(0)
    tab.screenshot("positions")
    tab.press("Swap identities")
    expect(tab.page.locator("#edits li")).to_have_count(1)
    assert tab.problems == []

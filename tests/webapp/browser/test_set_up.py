import shutil

import numpy as np
import pytest
from selenium.webdriver import Keys

from cprtrack.imaging.arenas import Shape, name_and_shape
from cprtrack.simulate import Scenario, Simulation
from cprtrack.tracking.recipe import make_recipe


def recipe_in(tab, folder):
    tab.wait_until_saved()
    return make_recipe(folder / "cprtrack-project/recipe.toml")


def bounds(text):
    return pytest.approx(np.ravel(Shape.parse(text.rpartition("=")[2]).bounds()).tolist(), abs=1.5)


def draw_zone(tab, start, end):
    count = len(tab.all("#shapes li"))
    tab.press("Zone")
    tab.drag(start, end)
    tab.expect_count("#shapes li", count + 1)


def test_a_shape_is_moved_resized_renamed_and_undone_after_a_change_of_screen(open_app):
    tab, _, folder = open_app("mouse.mp4")
    tab.open("Set up")
    draw_zone(tab, (50, 50), (150, 100))
    tab.type("Name", "nest")
    tab.drag((100, 75), (120, 105))  # straight after typing
    tab.wait_until_saved()
    tab.drag((170, 130), (200, 200))
    (zone,) = recipe_in(tab, folder).zones
    assert zone.startswith("nest=rectangle:") and bounds(zone) == [70, 80, 200, 200]

    tab.open("Videos")
    tab.open("Set up")
    tab.key(Keys.CONTROL, "z")
    tab.key(Keys.CONTROL, "z")
    assert bounds(recipe_in(tab, folder).zones[0]) == [50, 50, 150, 100]
    tab.key(Keys.CONTROL, Keys.SHIFT, "z")
    assert bounds(recipe_in(tab, folder).zones[0]) == [70, 80, 170, 130]


def test_a_default_name_is_free_and_a_refused_name_loses_no_drawing(open_app):
    tab, _, folder = open_app("mouse.mp4")
    tab.open("Set up")
    draw_zone(tab, (50, 50), (100, 100))
    draw_zone(tab, (150, 50), (200, 100))
    tab.press("Remove zone 1")
    tab.expect_count("#shapes li", 1)
    tab.press("Zone")
    tab.select("Outline", "polygon")
    for corner in ((250, 50), (300, 50), (300, 100), (250, 50)):
        tab.click(corner)
    tab.fill("Name", "")
    tab.expect("#message.error", "Give it a name")
    assert recipe_in(tab, folder).zone_names() == ["zone 2", "zone 1"]


def test_a_scale_bar_needs_its_length_and_an_error_goes_with_the_next_success(open_app):
    tab, _, folder = open_app("mouse.mp4")
    tab.open("Set up")
    tab.fill("Pixels per cm", "7,5")
    tab.press("Scale bar")
    tab.drag((50, 150), (250, 150))
    tab.fill("Length in cm", "0")
    tab.expect("#message.error", "Length in cm: give a number above 0.")
    assert recipe_in(tab, folder).px_per_cm == 7.5
    tab.fill("Length in cm", "10")
    tab.expect("#shapes", "10 cm")
    assert not tab.all("#message.error")

    tab.fill("Length in cm", "")
    tab.expect("#message.error", "Length in cm")
    assert recipe_in(tab, folder).px_per_cm == pytest.approx(20, abs=0.2)
    tab.reload()
    tab.drag((250, 150), (350, 150))
    assert recipe_in(tab, folder).px_per_cm == pytest.approx(30, abs=0.2)


def test_shapes_follow_the_camera_and_are_adjusted_for_one_video_alone(open_app, cohort, folder):
    path, trials = cohort
    for name in ("m1.mp4", "m2.mp4"):
        shutil.copy(path / name, folder)
    tab, server, _ = open_app()
    tab.open("Set up")
    tab.select("Assay", "Elevated plus maze")
    tab.expect("#prompt", "open arm")
    tab.drag((200, 150), (300, 150))
    tab.expect_count("#shapes li", 4)
    shared = recipe_in(tab, folder).zones
    assert [name_and_shape(text)[0] for text in shared] == ["open", "open", "closed", "closed"]

    def corners_in_second():
        return np.array(server.call("setup", video="m2.mp4")["shapes"][0]["drawn"]["points"]) @ (1, 1j)

    drawn = Shape.parse(name_and_shape(shared[0])[1]).outline() @ (1, 1j)
    followed = corners_in_second()
    assert np.abs(followed - trials["m2"].camera.apply(drawn)).max() < 1.5

    tab.open("Set up", "m2.mp4")
    tab.field("Adjust for this video alone").click()
    middle = followed.mean()
    tab.drag((middle.real, middle.imag), (middle.real, middle.imag + 30))
    tab.expect("#shapes", "this video's own")
    assert np.abs(corners_in_second() - followed - 30j).max() < 1.5
    assert recipe_in(tab, folder).zones == shared
    tab.press("Use the shared set-up again")
    tab.wait_until_saved()
    assert np.allclose(corners_in_second(), followed)


def test_clicks_on_the_animal_reach_the_detector_and_can_be_taken_back(open_app, folder):
    simulation = Simulation(Scenario(seconds=4, seed=2))
    simulation.save(folder / "a.mp4")
    tab, server, _ = open_app()
    tab.open("Set up")
    tab.press("Click on the animal")
    for count in (1, 2, 3):
        tab.click(simulation.poses[tab.frame, 0, :2])
        tab.expect("#actions", f"{count} frame")
        tab.expect("#detections", "1 detection")
        frame = tab.frame
        tab.press("Another frame")
        tab.until(lambda frame=frame: tab.frame != frame)
    tab.go(0)
    tab.click(simulation.poses[0, 0, :2])
    tab.expect("#actions", "2 frames")
    clicks = folder / "cprtrack-project" / server.standings()["a.mp4"]["cells"]["clicks"]
    frames, x, y = np.loadtxt(clicks, delimiter=",", skiprows=1).T
    assert np.allclose(np.c_[x, y], simulation.poses[frames.astype(int), 0, :2], atol=1)

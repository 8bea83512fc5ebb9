from dataclasses import replace

import cv2
import numpy as np
from support import SAMPLES

from cprtrack.pose.species import MOUSE, SPECIES
from cprtrack.simulate import Scenario, Simulation
from cprtrack.simulate.plate import Plate
from cprtrack.webapp import setup
from cprtrack.webapp.frames import FrameRequest
from cprtrack.webapp.project import Project


def test_the_recipe_keeps_its_comments_and_a_wrong_change_leaves_it_alone(serve):
    server, folder = serve("mouse.mp4")
    recipe = folder / "cprtrack-project/recipe.toml"
    recipe.parent.mkdir()
    recipe.write_text("# rig 3\nSeed = 4\n")
    server.call("setup/change", set={"wells": "2x3:70,80,330,220"})
    assert "either" in server.refusal("setup/change", add=["arena", "circle:9,9,9"])
    assert recipe.read_text() == '# rig 3\nSeed = 4\nwells = "2x3:70,80,330,220"\n'


def test_a_new_species_is_offered(monkeypatch):
    monkeypatch.setitem(SPECIES, "rat", replace(MOUSE, name="rat"))
    assert {"mouse", "fish", "rat"} <= set(setup.overview(Project(SAMPLES))["species"])


def seen_in(folder, video, frame, **recipe):
    project = Project(folder)
    project.list_videos()
    setup.change(project, setup.ChangeRequest(set=recipe))
    return setup.detections(project, FrameRequest(video, frame))


def save_video(path, pictures):
    height, width, _ = pictures[0].shape
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 30, (width, height))
    for picture in pictures:
        writer.write(picture)
    writer.release()


def red_where_dark(image):
    grey = np.full_like(image, 128)
    return cv2.cvtColor(cv2.merge([grey, 220 - image // 2, grey]), cv2.COLOR_YCrCb2BGR)


def test_an_animal_that_differs_only_in_colour_is_outlined(tmp_path):
    simulation = Simulation(Scenario(seconds=4, seed=2))
    save_video(tmp_path / "red.avi", [red_where_dark(frame.image) for frame in simulation.frames()])
    (outline,) = seen_in(tmp_path, "red.avi", 50)["outlines"]
    centre = simulation.poses[50, 0, :2].tolist()
    assert cv2.pointPolygonTest(outline.astype(np.float32), centre, measureDist=False) > 0


def test_the_wells_that_are_found_are_shown_and_can_be_removed(tmp_path):
    plate = Plate(Scenario("fish", seconds=0.5, size=(70, 70), length_px=12), 3, 4)
    save_video(tmp_path / "plate.avi", [frame.colour() for frame in plate.frames()])
    assert len(seen_in(tmp_path, "plate.avi", 0, species="fish", wells="3x4")["wells"]) == 12
    assert [shape["key"] for shape in setup.overview(Project(tmp_path))["shapes"]] == ["wells"]
    assert "draw them" in seen_in(tmp_path, "plate.avi", 0, wells="6x8")["doubt"]

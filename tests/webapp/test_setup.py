import shutil
from dataclasses import replace

import cv2
import msgspec
import numpy as np
import pytest
from support import SAMPLES

from cprtrack.errors import InputError
from cprtrack.pose.species import MOUSE, SPECIES
from cprtrack.simulate import Scenario, Simulation
from cprtrack.simulate.plate import Plate
from cprtrack.tracking.recipe import make_recipe
from cprtrack.webapp import assays, setup, sights, steps
from cprtrack.webapp.frames import FrameRequest, VideoRequest
from cprtrack.webapp.project import Project
from cprtrack.webapp.shapes import Drawn

VIDEO = "mouse.mp4"
BOX = [(20, 20), (380, 20), (380, 280), (20, 280)]


@pytest.fixture
def project(folder):
    shutil.copy(SAMPLES / VIDEO, folder)
    return Project(folder)


def add(project, drawn, video=VIDEO, **others):
    return setup.change_shape(project, setup.ShapeRequest(video, new=drawn, **others))


def test_the_recipe_keeps_its_comments_and_a_wrong_change_leaves_it_alone(project):
    recipe = project.app_path("recipe.toml")
    recipe.parent.mkdir()
    recipe.write_text("# rig 3\nSeed = 4\n")
    step = add(project, Drawn("wells", "plate", rows=2, columns=3))["step"]
    with pytest.raises(InputError, match="either"):
        add(project, Drawn("arena", "rectangle", points=BOX))
    assert recipe.read_text() == '# rig 3\nSeed = 4\nwells = "2x3"\n'
    steps.reverse(project, steps.ReverseRequest(step))
    assert recipe.read_text() == "# rig 3\nSeed = 4\n"


def test_a_step_is_not_undone_over_a_later_change(project):
    step = add(project, Drawn("arena", "rectangle", points=BOX))["step"]
    project.change_recipe({"seed": 4})
    with pytest.raises(InputError, match="changed again"):
        steps.reverse(project, steps.ReverseRequest(step))
    assert project.recipe.seed == 4


def test_each_assay_has_a_template_that_gives_its_zones_and_leaves_nothing_of_the_last(project):
    recipes = sorted((SAMPLES.parent / "pipelines/assays").glob("*.toml"))
    assert {path.stem for path in recipes} == set(assays.templates())
    for path in recipes:
        setup.choose_assay(project, setup.AssayRequest(VIDEO, path.stem))
        shapes = msgspec.convert(assays.templates()[path.stem].get("shapes", []), list[Drawn])
        for shape in shapes:
            shape.points = [(150 + 100 * x, 150 + 100 * y) for x, y in shape.points]
        overview = setup.lay_template(project, setup.TemplateRequest(VIDEO, shapes))["overview"]
        assert (overview["assay"], overview["missing_zones"]) == (path.stem, [])
        for key in (*assays.ASSAY_KEYS, "species", "animals"):
            assert getattr(project.recipe, key) == getattr(make_recipe(path), key)
        assert set(project.recipe.zone_names()) == set(assays.zones_needed(path.stem))


def test_a_video_of_another_rig_can_be_given_its_own_shapes(project):
    noise = np.random.default_rng(0).integers(256, size=(200, 200, 3), dtype=np.uint8)
    save_video(project.root / "other.avi", [noise] * 10)
    project.list_videos()
    add(project, Drawn("arena", "rectangle", points=BOX))
    assert "does not match" in setup.overview(project, VideoRequest("other.avi"))["problem"]
    old = setup.Existing("arena", 0, project.recipe.arena[0])
    answer = add(project, Drawn("arena", "circle", points=[(99, 99), (99, 9)]), "other.avi", old=old)
    assert answer["overview"]["problem"] == ""
    assert project.sheet().row("other.avi") == {"arena": "circle:99,99,90"}
    assert project.recipe.arena == ("rectangle:20,20,380,280",)


def test_a_new_species_is_offered(project, monkeypatch):
    monkeypatch.setitem(SPECIES, "rat", replace(MOUSE, name="rat"))
    assert {"mouse", "fish", "rat"} <= set(setup.overview(project, VideoRequest(VIDEO))["species"])


def seen_in(folder, video, frame, **recipe):
    project = Project(folder)
    project.change_recipe(recipe)
    return sights.detections(project, FrameRequest(video, frame))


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


def test_the_wells_that_are_found_are_shown(tmp_path):
    plate = Plate(Scenario("fish", seconds=0.5, size=(70, 70), length_px=12), 3, 4)
    save_video(tmp_path / "plate.avi", [frame.colour() for frame in plate.frames()])
    project = Project(tmp_path)
    project.change_recipe({"species": "fish"})
    (wells,) = add(project, Drawn("wells", "plate", rows=3, columns=4), "plate.avi")["overview"]["shapes"]
    assert len(wells["outlines"]) == 12
    assert "draw them" in seen_in(tmp_path, "plate.avi", 0, wells="6x8")["doubt"]


def test_a_learned_model_is_forgotten_with_what_it_was_learned_from(project, model_file):
    learned = project.app_path("learned.npz")
    learned.parent.mkdir()
    for copy in (learned, project.root / "mouse.poses.model.npz"):
        shutil.copy(model_file, copy)
    add(project, Drawn("zones", "rectangle", "left", BOX))
    for change in (
        lambda: add(project, Drawn("arena", "rectangle", points=BOX)),
        lambda: setup.change_settings(project, setup.SettingsRequest(VIDEO, {"species": "fish"})),
        lambda: setup.set_clicks(project, setup.ClicksRequest(VIDEO, [(0, 50, 50)])),
    ):
        assert learned.exists()
        step = change()["step"]
        assert not learned.exists()
        steps.reverse(project, steps.ReverseRequest(step))

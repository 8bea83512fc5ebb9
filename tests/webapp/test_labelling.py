from dataclasses import replace

import numpy as np
from support import SAMPLES
from webapp_support import TWO_POINT_PLAN

from cprtrack.pose.species import DEFAULT_SPECIES, MOUSE, SPECIES
from cprtrack.webapp import labelling
from cprtrack.webapp.frames import VideoRequest
from cprtrack.webapp.project import Project


def test_a_stale_tab_neither_overwrites_labels_with_its_guess_nor_removes_them(serve):
    server, _ = serve("mouse.mp4")
    server.set_plan(**TWO_POINT_PLAN)
    at = {"video": "mouse.mp4", "frame": 5}
    first = [[[1, 1], [50, 50]]]
    server.call("labels/update", **at, after=first)
    merged = server.call("labels/update", **at, after=[[[9, 9], [70, 70]]], touched=[[0, 1]])["saved"]
    assert merged == [[[1, 1], [70, 70]]]
    assert "another tab" in server.refusal("labels/update", **at, before=first, after=None)
    assert server.call("labels/frame", **at)["saved"] == merged


def test_a_new_plan_is_offered_the_usual_points_and_the_body_of_each_species(monkeypatch):
    monkeypatch.setitem(SPECIES, "rat", replace(MOUSE, name="rat"))
    overview = labelling.overview(Project(SAMPLES), VideoRequest("mouse.mp4"))
    assert overview["default_points"] == DEFAULT_SPECIES.label_names
    assert overview["kinds"]["ellipse"].startswith("Ellipse (mouse, ")
    assert overview["kinds"]["ellipse"].endswith("rat)")


def test_guesses_keep_to_the_arena(serve, with_model):
    server, _ = serve("two_mice.mp4")
    server.set_plan(**TWO_POINT_PLAN)
    at = {"video": "two_mice.mp4"}
    server.call("setup/settings", **at, values={"animals": 2})
    both = np.mean(server.call("labels/frame", **at)["guess"], axis=1)
    server.call("setup/settings", **at, values={"animals": 1})
    for x, y in both:
        circle = {"key": "arena", "kind": "circle", "points": [[x, y], [x + 25, y]]}
        step = server.call("setup/shape", **at, new=circle)["step"]
        (guess,) = server.call("labels/frame", **at)["guess"]
        assert np.allclose(np.mean(guess, axis=0), (x, y), atol=5)
        server.call("reverse", step=step)

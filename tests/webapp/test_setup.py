from dataclasses import replace

from support import SAMPLES

from cprtrack.pose.species import MOUSE, SPECIES
from cprtrack.webapp import setup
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

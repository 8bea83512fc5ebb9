"""From a folder of videos to the comparison."""

import shutil
import urllib.request

import pandas as pd
import pytest
from selenium.webdriver import Keys

import cprtrack
from cprtrack.tracking.recipe import make_recipe

MAIN_BUTTONS = {
    "Videos": "Set up",
    "Set up": "Track all",
    "Label": "Start labelling",
    "Review": "Track this video",
}
FORMATS = [
    "DeepLabCut (CSV)",
    "DeepLabCut (HDF5)",
    "SLEAP",
    "MOTChallenge",
    "Parquet",
    "Video with the poses",
]
HOSTILE = "=<img src=x onerror=alert(1)>"  # a formula to a spreadsheet, and markup to a page


@pytest.fixture
def videos(cohort, folder):
    path, _ = cohort
    for video in path.glob("*.mp4"):
        shutil.copy(video, folder)


def test_a_study_from_its_videos_to_its_comparison(open_app, videos, with_model, cohort):
    tab, _, folder = open_app()
    assert tab.texts("#videos .state") == ["New"] * 4
    tab.upload(cohort[0] / "sheet.csv")
    tab.until(lambda: tab.value("genotype of m2.mp4") == "mutant")

    tab.expect("#next", "Start by setting up")
    tab.open("Set up")
    tab.select("Assay", "Open field")
    tab.expect("#prompt", "Drag from one corner")
    tab.drag((20, 20), (380, 280))
    tab.expect_count("#shapes li", 3)
    tab.drag((290, 150), (308, 150))  # the centre's edge
    tab.wait_until_saved()
    zones = make_recipe(folder / "cprtrack-project/recipe.toml").zones
    assert zones == ("centre=ring:0%,60%", "periphery=ring:60%,100%")
    tab.press("Scale bar")
    tab.drag((20, 150), (380, 150))
    tab.fill("Length in cm", "45")
    tab.expect("#shapes", "45 cm")
    tab.press("Track all")
    tab.expect("#tracking", "m1.mp4")
    tab.expect("#next", "All videos are tracked")
    assert tab.texts("#videos .state") == ["Done"] * 4

    tab.press("Make the report")
    tab.wait_for("#report")
    tab.screenshot("report")
    tab.press("Tables")
    tab.choose("files", "comparison.csv")
    tab.expect("#table", "centre_percent")
    (link,) = tab.all("#files a[download$='by-trial.csv']")
    with urllib.request.urlopen(link.get_property("href")) as download:
        trials = pd.read_csv(download)
    assert trials["genotype"].tolist() == ["wild type", "mutant"] * 2
    assert set(trials["unit"]) == {"cm"}
    by_command = cprtrack.report(folder, by="genotype")["by-trial"]
    assert trials["centre_percent"].tolist() == pytest.approx(by_command["centre_percent"].tolist(), abs=1e-3)

    tab.open("Videos")
    tab.expect("#next", "The report is up to date")
    tab.fill("genotype of m1.mp4", "mutant")
    tab.expect("#next", "Make the report")


def test_groups_are_typed_pasted_undone_and_stay_text(open_app, videos):
    tab, server, folder = open_app()

    def groups():
        return [standing["cells"].get("group") for standing in server.standings().values()]

    tab.type("group of m1.mp4", f"{HOSTILE}{Keys.ENTER}")
    tab.key("typed ahead")
    tab.field("Search").click()
    tab.until(lambda: groups() == [HOSTILE, "typed ahead", None, None])
    paste = """const event = new Event("paste", { cancelable: true });
        event.clipboardData = { getData: () => arguments[1] };
        arguments[0].dispatchEvent(event)"""
    tab.browser.execute_script(paste, tab.field("animal of m3.mp4"), "m3\twt\r\nm4\tko\r\n")
    tab.until(lambda: tab.value("group of m4.mp4") == "ko")
    tab.press("Undo")
    tab.until(lambda: tab.value("group of m4.mp4") == "")
    assert groups() == [HOSTILE, "typed ahead", None, None]
    assert f"'{HOSTILE}" in (folder / "cprtrack-project/sheet.csv").read_text()
    assert not tab.all("img[src=x]")


def test_stop_acts_while_it_learns_and_a_screen_that_was_left_is_not_stale(open_app):
    tab, _, folder = open_app("mouse.mp4")
    tab.press("Track all")
    tab.expect("#tracking", "mouse.mp4 Learning the animal")
    tab.press("Stop")
    tab.expect("#videos .state", "Stopped")
    assert not (folder / "mouse.poses.csv").exists()

    tab.open("Review")
    tab.press("Track this video")
    tab.open("Videos")
    tab.open("Review")
    tab.expect("#now", "tracked")
    shutil.copy(folder / "mouse.poses.model.npz", folder / "cprtrack-project/model.npz")
    tab.open("Label")
    tab.press("Start labelling")
    tab.expect("#panel", "The model was learned from a video")
    tab.expect("#prompt", "guess")


def test_a_model_can_be_chosen_and_every_export_is_made(open_app, folder, clip, model_file):
    shutil.copy(clip, folder / "a.mp4")
    shutil.copy(model_file, folder / "ours.npz")
    tab, _, _ = open_app()
    tab.select("Model", "ours.npz")
    tab.press("Track all")
    tab.expect("#videos .state", "Done")
    assert "leftear_x" in cprtrack.load(folder / "a.poses.csv").table

    tab.open("Results")
    tab.press("Export")
    for count, name in enumerate([*FORMATS, "NWB"], start=1):
        tab.select("Format", name)
        if name == "NWB":
            tab.browser.execute_script(
                'arguments[0].value = "2026-05-14T09:30"; arguments[0].dispatchEvent(new Event("change"))',
                tab.field("The video began"),
            )
            for label, text in {"Animal's name": "m1", "Latin name": "Mus musculus", "Age": "P12W"}.items():
                tab.fill(label, text)
        tab.until(lambda: tab.all("#actions button:enabled"))[0].click()
        tab.expect_count("#exports a", count)
    for link in tab.all("#exports a"):
        with urllib.request.urlopen(link.get_property("href")) as download:
            assert len(download.read()) > 1000
    tab.open("Videos")
    assert tab.texts("#videos .name") == ["a.mp4"]


def test_the_main_buttons_are_in_view_on_a_small_laptop(open_app):
    tab, _, _ = open_app("mouse.mp4")
    assert tab.browser.execute_script("return [innerWidth, innerHeight]") == [1366, 650]
    for screen, name in MAIN_BUTTONS.items():
        tab.open(screen)
        (button,) = tab.all("main button.main")
        assert button.text == name
        assert button.rect["y"] + button.rect["height"] <= 650

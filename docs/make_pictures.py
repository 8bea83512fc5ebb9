"""Make the manual's pictures, all from simulated video: `python docs/make_pictures.py [PART ...]`.

It needs the tests' environment, with Chromium and its driver. It also writes the rows of the CSV that
first-mouse.md shows.
"""

import argparse
import re
import runpy
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from selenium.webdriver import Keys

import cprtrack
from cprtrack.imaging.drawing import colour_of, draw_poses, in_colour
from cprtrack.imaging.grids import to_pixels
from cprtrack.pose.algebra import LOG_LENGTH, X
from cprtrack.simulate import Scenario, Simulation, save_cohort
from cprtrack.sources.seeking import FrameReader

DOCS = Path(__file__).resolve().parent
PICTURES = DOCS / "pictures"
SAMPLES = DOCS.parent / "sample_videos"
SCENARIOS: dict[str, Scenario] = runpy.run_path(str(SAMPLES / "make.py"))["SAMPLES"]

sys.path.append(str(DOCS.parent / "tests"))
from browser_support import Tab, launch  # noqa: E402
from webapp_support import Server  # noqa: E402

JPEG_QUALITY = 80
SAMPLE_HEIGHT_PX = 420
TRAIL_FRAMES = 30
CHECK_WIDTH_PX = 1280
SHOWN_FRAMES = range(60, 63)  # of the CSV; the mouse walks in them
LABELLED_FRAMES = 4

# The simulated open field, as first-study.md gives it.
FLOOR_CORNERS = ((20, 20), (380, 280))
FLOOR_WIDTH_CM = 45
TRIAL_S = 20
BIN_S = 5
SCALE_BAR_Y = 45
SET_UP_FRAME = 300  # the mouse is in by then


def save(name: str, picture: np.ndarray) -> None:
    cv2.imwrite(str(PICTURES / f"{name}.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])


# The three samples, tracked


def make_samples() -> None:
    save("samples", np.hstack([tracked_frame(name) for name in SCENARIOS]))


def tracked_frame(sample: str) -> np.ndarray:
    video = SAMPLES / f"{sample}.mp4"
    scenario = SCENARIOS[sample]
    job, pipeline = cprtrack.prepare(video, species=scenario.species, animals=scenario.animals)
    results = list(pipeline.track(job.source.frames()))
    shown = choose_frame(results)
    image = FrameReader(video).image(shown.frame)
    scale = SAMPLE_HEIGHT_PX / len(image)
    picture = in_colour(cv2.resize(image, None, fx=scale, fy=scale))
    draw_trails(picture, results[shown.frame - TRAIL_FRAMES : shown.frame], scale)
    draw_poses(picture, job.model.body, enlarged(shown, scale))
    return picture


def choose_frame(results: list[cprtrack.Poses]) -> cprtrack.Poses:
    """The middle one of the frames in which animals touch or, if they never do, of all frames."""
    touching = [poses for poses in results[TRAIL_FRAMES:] if cprtrack.Status.CONTACT in poses.status]
    choices = touching or results
    return choices[len(choices) // 2]


def enlarged(result: cprtrack.Poses, scale: float) -> cprtrack.Poses:
    """A result as it appears in an enlarged picture, where each of the frame's pixels is a cell."""
    poses = result.poses.copy()
    poses[:, :2] = to_pixels(poses[:, :2], scale)
    poses[:, LOG_LENGTH] += np.log(scale)
    points = result.points.copy()
    points[..., :2] = to_pixels(points[..., :2], scale)
    return replace(result, poses=poses, points=points)


def draw_trails(picture: np.ndarray, results: list[cprtrack.Poses], scale: float) -> None:
    trails = np.stack([result.poses[:, :2] for result in results], axis=1)  # (animals, frames, 2)
    for animal, trail in enumerate(to_pixels(trails, scale)):
        known = np.rint(trail[np.isfinite(trail[:, X])]).astype(np.int32)
        cv2.polylines(picture, [known], False, colour_of(animal), lineType=cv2.LINE_AA)


# A first mouse


def make_first_mouse() -> None:
    cprtrack.track(SAMPLES / "mouse.mp4", "first.csv")
    check = cv2.imread("first.check.png")
    scale = CHECK_WIDTH_PX / check.shape[1]
    save("check", cv2.resize(check, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))

    header, *rows = Path("first.csv").read_text("utf-8").splitlines()
    block = "\n".join(["```csv", header, *(rows[frame] for frame in SHOWN_FRAMES), "```"])
    page = DOCS / "first-mouse.md"
    page.write_text(re.sub(r"```csv\n[^`]*```", block, page.read_text("utf-8"), count=1), "utf-8")


# A first study


def make_first_study() -> None:
    (left, top), (right, bottom) = FLOOR_CORNERS
    save_cohort("cohort")
    cprtrack.track("cohort/m1.mp4", "m1.csv")
    cprtrack.batch(
        "cohort/sheet.csv",
        "results",
        model="m1.model.npz",
        pipeline=DOCS.parent / "pipelines/assays/open_field.toml",
        arena=f"rectangle:{left},{top},{right},{bottom}",
        px_per_cm=(right - left) / FLOOR_WIDTH_CM,
        duration_s=TRIAL_S,
        drawn_on="cohort/m1.mp4",
    )
    cprtrack.report("results", "study.html", by="genotype", bin_s=BIN_S)
    shutil.copyfile("study.comparison.svg", PICTURES / "study.svg")


# The browser app


@contextmanager
def app_on(folder: Path) -> Iterator[Tab]:
    with closing(Server(folder)) as server, launch("chromium") as browser:
        yield Tab(browser, server)


def save_screen(name: str, tab: Tab) -> None:
    # The second callback comes after the page has drawn what it was last told.
    tab.browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
    screenshot = np.frombuffer(tab.browser.get_screenshot_as_png(), np.uint8)
    save(f"app-{name}", cv2.imdecode(screenshot, cv2.IMREAD_COLOR))


def folder_with(sample: str) -> Path:
    folder = Path(sample)
    folder.mkdir()
    shutil.copy(SAMPLES / f"{sample}.mp4", folder)
    return folder


def make_app_study() -> None:
    """The screens Set up, Videos and Results."""
    (left, _), (right, _) = FLOOR_CORNERS
    folder = Path("open-field")
    mice = save_cohort(folder)
    sheet = (folder / "sheet.csv").rename("groups.csv")
    with app_on(folder) as tab:
        tab.upload(sheet.resolve())
        tab.until(lambda: tab.value("genotype of m2.mp4") == "mutant")
        tab.open("Set up")
        tab.select("Assay", "Open field")
        tab.expect("#prompt", "Drag from one corner")
        tab.drag(*FLOOR_CORNERS)
        tab.expect("#shapes", "centre")
        tab.press("Scale bar")
        tab.drag((left, SCALE_BAR_Y), (right, SCALE_BAR_Y))
        tab.fill("Length in cm", str(FLOOR_WIDTH_CM))
        tab.expect("#shapes", f"{FLOOR_WIDTH_CM} cm")
        tab.wait_until_saved()
        tab.go(SET_UP_FRAME)
        tab.expect("#detections", "shown in blue")
        save_screen("set-up", tab)

        tab.unfold("Trial and measures")
        tab.fill("It lasts (s)", str(TRIAL_S))
        tab.wait_until_saved()
        tab.press("Track all")
        for row in range(1, len(mice) + 1):  # one by one, as each wait has a time limit
            tab.expect(f"#videos tbody tr:nth-child({row}) .state", "Done")
        tab.expect("#next", "All videos are tracked")
        save_screen("videos", tab)

        tab.press("Make the report")
        tab.browser.switch_to.frame(tab.wait_for("#report"))
        tab.expect("body", "Methods")
        tab.browser.switch_to.default_content()
        tab.wait_for("#message[hidden]")
        save_screen("results", tab)


def make_app_label() -> None:
    true_points = Simulation(SCENARIOS["mouse"]).points[:, 0]  # (frames, points, 2)
    with app_on(folder_with("mouse")) as tab:
        tab.open("Label")
        tab.press("Start labelling")
        tab.press("10 varied")
        tab.wait_for("#queue button")
        frames = [int(text) for text in tab.texts("#queue button")][:LABELLED_FRAMES]
        for frame in frames:
            tab.wait_for_frame(frame)
            for point in true_points[frame]:
                tab.click(point)
            if frame != frames[-1]:
                tab.key(Keys.ENTER)
        tab.wait_until_saved()
        save_screen("label", tab)


def make_app_review() -> None:
    folder = folder_with("shoal")
    scenario = SCENARIOS["shoal"]
    video = folder / "shoal.mp4"
    cprtrack.track(video, video.with_suffix(".poses.csv"), species=scenario.species, animals=scenario.animals)
    with app_on(folder) as tab:
        tab.open("Review")
        tab.wait_for_frame(0)
        tab.press("First episode")
        tab.until(lambda: tab.frame > 0)
        tab.expect("#now", "confidence")
        save_screen("review", tab)


PARTS = {
    "samples": make_samples,
    "first-mouse": make_first_mouse,
    "first-study": make_first_study,
    "app-study": make_app_study,
    "app-label": make_app_label,
    "app-review": make_app_review,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(PARTS), help="all, if none is named")
    for part in parser.parse_args().parts or PARTS:
        with TemporaryDirectory() as scratch, chdir(scratch):
            PARTS[part]()


if __name__ == "__main__":
    main()

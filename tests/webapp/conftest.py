import shutil

import pytest
from support import SAMPLES
from webapp_support import Server

import cprtrack
from cprtrack.simulate import save_cohort


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "videos").mkdir()
    return tmp_path / "videos"


@pytest.fixture
def serve(folder):
    """A function that copies sample videos to the folder, starts the app there, and returns both."""
    servers = []

    def start(*samples):
        for name in samples:
            shutil.copy(SAMPLES / name, folder)
        server = Server(folder)
        servers.append(server)
        return server, folder

    yield start
    for server in servers:
        server.close()
        assert "Traceback" not in "".join(server.log)


@pytest.fixture
def with_model(folder, model_file):
    """The folder, with a model as if it had been trained there."""
    (folder / "cprtrack-project").mkdir()
    shutil.copy(model_file, folder / "cprtrack-project/model.npz")
    return folder


@pytest.fixture
def served_with_model(serve, with_model, clip):
    """The app on a folder with the clip as a.mp4, and a trained model."""
    shutil.copy(clip, with_model / "a.mp4")
    return serve()


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """The trials m1.mp4 to m4.mp4 with their sheet.csv, and their truth. The camera moves between them."""
    path = tmp_path_factory.mktemp("cohort")
    return path, save_cohort(path, mice_per_group=2, seconds=6)


@pytest.fixture(scope="session")
def tracked_pair(tmp_path_factory, mouse_model):
    """A folder with 150 frames of two mice tracked, as out/pair.csv."""
    path = tmp_path_factory.mktemp("pair")
    video = shutil.copy(SAMPLES / "two_mice.mp4", path)
    cprtrack.track(video, path / "out/pair.csv", model=mouse_model, animals=2, end_s=5)
    return path


@pytest.fixture
def deeplabcut_project(folder):
    """A project of two mice, with a landmark and with no video, as DeepLabCut leaves it."""
    pictures = folder / "labeled-data/day1"
    pictures.mkdir(parents=True)
    for number in range(3):
        shutil.copy(SAMPLES / f"mouse_labels/img0{number}.jpg", pictures)
    (folder / "config.yaml").write_text(DEEPLABCUT_CONFIG)
    (pictures / "CollectedData_Lab.csv").write_text(DEEPLABCUT_LABELS)
    return folder


DEEPLABCUT_CONFIG = """\
# Project definitions (do not edit)
Task: pairs
scorer: Lab
multianimalproject: true
project_path: D:\\pairs
video_sets:
  D:\\pairs\\videos\\day1.avi:
    crop: 0, 400, 0, 300
individuals:
- black
- white
uniquebodyparts:
- corner
multianimalbodyparts:
- snout
- tailbase
bodyparts: MULTI!
skeleton:
- - snout
  - tailbase
"""
DEEPLABCUT_LABELS = """\
scorer,,,Lab,Lab,Lab,Lab,Lab,Lab,Lab,Lab,Lab,Lab
individuals,,,black,black,black,black,white,white,white,white,single,single
bodyparts,,,snout,snout,tailbase,tailbase,snout,snout,tailbase,tailbase,corner,corner
coords,,,x,y,x,y,x,y,x,y,x,y
labeled-data,day1,img00.jpg,100.123456,100.0,160.0,100.0,200.0,200.0,260.0,200.987654,5.5,6.5
labeled-data,day1,img01.jpg,,,,,50.0,60.0,110.0,60.0,,
"""

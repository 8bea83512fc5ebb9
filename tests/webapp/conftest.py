import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import SAMPLES
from webapp_support import Server, launch


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=120_000)  # the first training compiles
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def serve(tmp_path):
    """A function that copies sample videos to a folder, starts the app there, and returns both."""
    folder = tmp_path / "videos"
    servers = []

    def start(*samples):
        folder.mkdir(exist_ok=True)
        for name in samples:
            shutil.copy(SAMPLES / name, folder)
        server = Server(folder)
        servers.append(server)
        return server, folder

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def served_with_model(serve, model_file, clip):
    """The app on a folder with the clip as a.mp4, and a trained model."""
    server, folder = serve("mouse.mp4")
    (folder / "cprtrack-project").mkdir()
    shutil.copy(model_file, folder / "cprtrack-project/model.npz")
    shutil.copy(clip, folder / "a.mp4")
    server.call("folder")
    return server, folder

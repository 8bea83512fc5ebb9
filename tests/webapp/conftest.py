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
    servers = []

    def start(*samples):
        (folder := tmp_path / "videos").mkdir(exist_ok=True)
        for name in samples:
            shutil.copy(SAMPLES / name, folder)
        servers.append(Server(folder))
        return servers[-1], folder

    yield start
    for server in servers:
        server.close()

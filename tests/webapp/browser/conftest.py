import pytest
from browser_support import BROWSERS, Tab, launch


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with launch(request.param) as browser:
        yield browser


@pytest.fixture
def open_app(browser, serve):
    """As `serve`, but it returns the page too. No script of the page may fail."""
    tabs = []

    def start(*samples, frame_size=(400, 300)):
        server, folder = serve(*samples)
        tabs.append(Tab(browser, server, frame_size))
        return tabs[-1], server, folder

    yield start
    assert tabs[-1].problems == []
    browser.get("about:blank")

"""Drive the app in a real browser, as a person would: by what things are called, and with the pointer."""

import os
import shutil
from contextlib import suppress

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from webapp_support import until

BROWSERS = ("chromium", "firefox")
WINDOW = (1366, 650)  # what a small laptop leaves to a page
FITTED_SHARE = 0.98  # of the canvas that a frame fills, as in view.js
CHROMIUM_OPTIONS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)
NOTE_PROBLEMS = """
window.problems = [];
console.error = (error) => problems.push(String(error?.stack ?? error));
addEventListener("error", (event) => problems.push(event.message));
addEventListener("unhandledrejection", (event) => problems.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
"""


def _program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip(f"needs {names[0]} on PATH")
    return path


def launch(name):
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = _program("firefox-esr", "firefox")
        options.add_argument("--headless")
        browser = webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))
    else:
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium", "google-chrome")
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # as which Chromium has no sandbox
        for option in (*CHROMIUM_OPTIONS, *(["--no-sandbox"] if is_root else [])):
            options.add_argument(option)
        browser = webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))
    browser.set_window_size(*WINDOW)
    inner_width, inner_height = browser.execute_script("return [innerWidth, innerHeight]")
    browser.set_window_size(2 * WINDOW[0] - inner_width, 2 * WINDOW[1] - inner_height)
    return browser


class Tab:
    """The page, with the pointer in the frame's pixels. Set SCREENSHOTS to a folder to keep pictures."""

    def __init__(self, browser, server, frame_size=(400, 300)):
        self.browser = browser
        self.frame_size = frame_size
        browser.get("about:blank")
        browser.get(server.address)
        self._watch()

    def reload(self):
        self.browser.refresh()
        self._watch()

    def _watch(self):
        self.browser.execute_script(NOTE_PROBLEMS)
        self.wait_for("body[data-screen]:not([data-screen=''])")

    @property
    def problems(self):
        """Errors in the page's scripts, and requests to anywhere but the server."""
        return self.browser.execute_script("return problems")

    # Looking

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.innerText)"
        return [" ".join(text.split()) for text in self.browser.execute_script(script, selector)]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def until(self, condition):
        def outcome():
            with suppress(StaleElementReferenceException):
                return condition()
            return None

        try:
            return until(outcome)
        except AssertionError:
            self.screenshot("failure")
            raise AssertionError(f"it never came about; the page says: {self.text('body')}") from None

    def wait_for(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def expect(self, selector, words):
        self.until(lambda: words in self.text(selector))

    def expect_count(self, selector, count):
        self.until(lambda: len(self.all(selector)) == count)

    def wait_until_saved(self):
        self.expect("#saving", "Changes are saved")

    def screenshot(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{name}.png")

    # Buttons, fields and keys

    def _find(self, path):
        def shown():
            return [node for node in self.browser.find_elements(By.XPATH, path) if node.is_displayed()]

        return self.until(shown)[0]

    def button(self, name):
        return self._find(f'//button[normalize-space()="{name}" or @aria-label="{name}"][not(@disabled)]')

    def press(self, name):
        self.button(name).click()

    def choose(self, list_id, words):
        self._find(f'//*[@id="{list_id}"]//button[contains(., "{words}")]').click()

    def unfold(self, title):
        self._find(f'//summary[.="{title}"]').click()

    def field(self, label):
        return self._find(f'//*[self::input or self::select][@aria-label="{label}" or ../span="{label}"]')

    def value(self, label):
        return self.field(label).get_property("value")

    def type(self, label, text):
        """The field keeps the focus."""
        field = self.field(label)
        field.send_keys(Keys.CONTROL, "a")
        field.send_keys(text or Keys.BACKSPACE)

    def fill(self, label, text):
        self.type(label, text)
        self.key(Keys.ENTER)

    def select(self, label, text):
        Select(self.field(label)).select_by_visible_text(text)

    def upload(self, path, selector="input[type=file]"):
        self.wait_for(selector).send_keys(str(path))

    def key(self, *keys):
        """All but the last are held down."""
        *held, last = keys
        actions = ActionChains(self.browser)
        for key in held:
            actions.key_down(key)
        actions.send_keys(last)
        for key in held:
            actions.key_up(key)
        actions.perform()

    def open(self, title, video=None):
        self._find(f'//nav/button[.="{title}"]').click()
        shown = f"body[data-screen='{title.lower().replace(' ', '')}']"
        self.wait_for(shown)
        if video is not None:
            self.select("Video", video)
            self.wait_for(shown)

    # The frame

    @property
    def frame(self):
        return int(self.wait_for("#canvas[data-frame]").get_attribute("data-frame"))

    def go(self, frame):
        self.fill("Frame", str(frame))
        self.wait_for_frame(frame)

    def wait_for_frame(self, frame):
        self.wait_for(f"#canvas[data-frame='{frame}']")

    def _on_screen(self, place):
        x, y = map(float, place)
        width, height = self.frame_size
        box = self.wait_for("#canvas").rect
        scale = FITTED_SHARE * min(box["width"] / width, box["height"] / height)
        screen_x = box["x"] + box["width"] / 2 + (x - (width - 1) / 2) * scale
        screen_y = box["y"] + box["height"] / 2 + (y - (height - 1) / 2) * scale
        return round(screen_x), round(screen_y)

    def click(self, place):
        self.drag_on_screen(self._on_screen(place))

    def drag(self, start, end):
        self.drag_on_screen(self._on_screen(start), self._on_screen(end))

    def drag_on_screen(self, start, *later):
        actions = ActionBuilder(self.browser, duration=0)
        actions.pointer_action.move_to_location(*start).pointer_down()
        for place in later:
            actions.pointer_action.move_to_location(*place)
        actions.pointer_action.pointer_up()
        actions.perform()

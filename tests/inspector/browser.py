"""Drives the inspector's page in headless Chromium, and reads it as a user would."""

import os
import urllib.parse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from harness import require_tool, wait_for
from views import Inspector

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--window-size=1400,900",
    # All pages share one renderer, since starting one for each takes a third of a test's work.
    "--disable-site-isolation-trials",
    "--process-per-site",
    "--disable-features=BackForwardCache,RenderDocument,ProactivelySwapBrowsingInstance,"
    "SpareRendererForSitePerProcess,PaintHolding",
]

# These select in the diagram and in the outline, of which only one is visible.
TITLES = "#diagram .state text:first-of-type, #outline [data-key^='state'] .name"
LIT = "#diagram .state.active text:first-of-type, #outline [data-key^='state'] .active .name"
COUNTS = "#diagram .count[visibility='visible'], #outline [data-key^='state'] .value"
TAKEN = "#diagram .edge.active, #outline .arrow.active"
LISTED = "#instances .name"


def start_chromium(profile: Path) -> Any:
    options: Any = webdriver.ChromeOptions()
    options.binary_location = require_tool("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in [*CHROMIUM_FLAGS, f"--user-data-dir={profile}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(service=Service(require_tool("chromedriver")), options=options)


class Page:
    def __init__(self, driver: Any) -> None:
        self.driver = driver

    def open(self, inspector: Inspector, **route: object) -> None:
        self.driver.get(f"{inspector.link}&{urllib.parse.urlencode(route)}")
        self.find("#definitions li, #no-definitions")

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def each(self, selector: str, expression: str) -> list[Any]:
        """Evaluates JavaScript for each visible `element`, all at one moment."""
        script = f"""return [...document.querySelectorAll(arguments[0])]
            .filter((element) => element.checkVisibility()).map((element) => {expression})"""
        return list(self.driver.execute_script(script, selector))

    def texts(self, selector: str) -> list[str]:
        return self.each(selector, "element.textContent")

    def expect_that(self, read: Callable[[], Any], holds: Callable[[Any], bool], what: str) -> None:
        try:
            wait_for(lambda: holds(read()), what)
        except AssertionError:
            pytest.fail(f"expected {what}, and got {read()}")

    def expect(self, selector: str, wanted: str | list[str]) -> None:
        """Waits for the elements' texts to be a list, or for one of them to contain a string."""

        def holds(got: list[str]) -> bool:
            return got == wanted if isinstance(wanted, list) else wanted in "\n".join(got)

        self.expect_that(lambda: self.texts(selector), holds, f"{wanted!r} in {selector}")

    def expect_in_view(self, selector: str, text: str, frame: str = "html") -> None:
        """Waits for the element with a text to be inside a frame and the window, and readable."""
        measure = f"""{{
            const box = element.getBoundingClientRect();
            const frame = element.closest("{frame}").getBoundingClientRect();
            const inside = box.top >= Math.max(frame.top, 0) && box.left >= frame.left
                && box.bottom <= Math.min(frame.bottom, innerHeight) && box.right <= frame.right;
            return inside && box.height >= 9 ? element.textContent : null;
        }}"""
        self.expect_that(
            lambda: self.each(selector, measure), lambda got: text in got, f"{text} in view"
        )

    def find(self, selector: str) -> Any:
        """Waits for a visible element."""
        return wait_for(lambda: self.each(selector, "element"), selector)[0]

    def click(self, selector: str, count: int = 1) -> None:
        """Waits for an enabled element that nothing covers, and clicks it.

        One script finds it and clicks, since the parts of a live page move between two calls. A
        `count` of 2 makes it the second half of a double click.
        """
        script = """
            const element = [...document.querySelectorAll(arguments[0])].find(
                (one) => one.checkVisibility() && one.ariaDisabled !== "true" && !one.disabled);
            if (!element) return false;
            element.scrollIntoView({block: "nearest"});
            const {x, y, width, height} = element.getBoundingClientRect();
            const hit = document.elementFromPoint(x + width / 2, y + height / 2);
            if (!element.contains(hit)) return false;
            const details = {bubbles: true, cancelable: true, detail: arguments[1]};
            hit.dispatchEvent(new MouseEvent("click", details));
            return true"""
        wait_for(
            lambda: bool(self.driver.execute_script(script, selector, count)), f"a clear {selector}"
        )

    def type(self, selector: str, *keys: str) -> None:
        """Replaces what a field holds."""
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, *keys)

    def value(self, selector: str) -> Any:
        return self.driver.find_element(By.CSS_SELECTOR, selector).get_property("value")

    def send(self, event: str) -> None:
        self.click(f"#events [data-key='{event}']")

    def actions(self) -> Any:
        untyped: Any = webdriver.ActionChains
        return untyped(self.driver, duration=0)

    def press(self, *keys: str) -> None:
        self.actions().send_keys(*keys).perform()

    def point_at(self, selector: str) -> None:
        """Moves the real pointer, so the element must have come to rest."""
        self.actions().move_to_element(self.find(selector)).perform()

    def tab_to(self, text: str) -> None:
        for _ in range(60):
            self.press(Keys.TAB)
            if self.driver.switch_to.active_element.text == text:
                return
        pytest.fail(f"Tab never reaches {text}")

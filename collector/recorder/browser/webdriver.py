"""Opens, clicks and types through Selenium, in a thread of its own so that listening never stops."""

import contextlib
import threading
from collections.abc import Callable

from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.webdriver import WebDriver
from selenium.webdriver.remote.webelement import WebElement
from urllib3.exceptions import HTTPError

# A dead driver surfaces as urllib3's errors, which Selenium does not wrap.
DRIVER_ERRORS = (WebDriverException, HTTPError, OSError)
_DEEPEST_FRAME = 4


class Driver:
    """Actions return at once. The page reports what came of them, so their errors only end them."""

    def __init__(self, driver: WebDriver) -> None:
        self._driver = driver
        self._thread: threading.Thread | None = None
        self.dead = False

    @property
    def version(self) -> str:
        return str(self._driver.capabilities["chrome"]["chromedriverVersion"].split()[0])

    @property
    def busy(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def open(self, url: str) -> None:
        self._begin(lambda: self._driver.get(url))

    def press(self, control: str, text: str | None = None) -> None:
        """Clicks where the control is, as a viewer would. With `text`, then types it and presses Enter."""

        def act() -> None:
            self._driver.switch_to.default_content()
            if element := self._find(control):
                ActionChains(self._driver, duration=0).click(element).perform()
                if text is not None:
                    element.clear()
                    element.send_keys(text, Keys.ENTER)

        self._begin(act)

    def _find(self, control: str, frames: tuple[WebElement, ...] = ()) -> WebElement | None:
        """Returns the control, and leaves the driver in its frame. `frames` lead to the current one."""
        found: WebElement | None = self._driver.execute_script(
            "return window.__qoelab?.find(arguments[0])", control
        )
        if found:
            self._uncover(frames)
            return found
        for frame in (
            [] if len(frames) == _DEEPEST_FRAME else self._driver.find_elements(By.TAG_NAME, "iframe")
        ):
            with contextlib.suppress(WebDriverException):  # frames come and go
                self._driver.switch_to.frame(frame)
                if found := self._find(control, (*frames, frame)):
                    break
                self._driver.switch_to.parent_frame()
        return found

    def _uncover(self, frames: tuple[WebElement, ...]) -> None:
        """Ends any full screen that would take a click that is meant for the last of `frames`."""
        self._driver.switch_to.default_content()
        for frame in frames:
            self._driver.execute_script("return window.__qoelab?.leaveFullScreenFor(arguments[0])", frame)
            self._driver.switch_to.frame(frame)

    def _begin(self, action: Callable[[], None]) -> None:
        def run() -> None:
            try:
                action()
            except DRIVER_ERRORS as error:
                self.dead = "refused" in str(error) and not isinstance(error, WebDriverException)

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()

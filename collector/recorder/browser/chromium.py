"""Starts Chromium with a fresh profile: Selenium steers it, and our DevTools connection listens."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast
from urllib.parse import urlsplit

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.common.proxy import Proxy, ProxyType
from selenium.webdriver.remote.client_config import ClientConfig
from selenium.webdriver.remote.remote_connection import RemoteConnection
from selenium.webdriver.remote.webdriver import WebDriver

from collector.errors import ProbeError
from collector.recorder.browser.devtools import DevTools
from collector.recorder.browser.programs import find_browser, find_driver
from collector.recorder.browser.webdriver import DRIVER_ERRORS, Driver
from collector.recorder.browser.workspace import Workspace

# The newest feature that we rely on is the DevTools event Media.playerCreated, which came with this version.
MIN_VERSION = 141
_DRIVER_TIMEOUT_S = 20
_FLAGS = (
    "--autoplay-policy=no-user-gesture-required",
    "--mute-audio",
    "--hide-scrollbars",
    "--no-first-run",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-dev-shm-usage",
    # A page that thinks it is in the background stops presenting frames.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    # The browser's own traffic would share the link that is being measured.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
)
_NEEDLESS_FEATURES = (
    "AutofillServerCommunication,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,Translate"
)


@dataclass
class Browser:
    """A running browser. `version` is its own name for itself, such as "Chrome/140.0.7339.80".

    Without `steering` nothing can be clicked or typed, and `driver_problem` then says why.
    """

    devtools: DevTools
    version: str
    steering: Driver | None
    driver_problem: str | None = None

    @property
    def major_version(self) -> int:
        return int(self.version.partition("/")[2].partition(".")[0])

    def can_play(self, mime_type: str) -> bool:
        """Whether a plain video element plays this type. Ask before opening a page."""
        targets = self.devtools.call("Target.getTargets")["targetInfos"]
        tab = next(target["targetId"] for target in targets if target["type"] == "page")
        session = self.devtools.call("Target.attachToTarget", targetId=tab, flatten=True)["sessionId"]
        question = f"document.createElement('video').canPlayType({json.dumps(mime_type)})"
        answer = self.devtools.call("Runtime.evaluate", session, expression=question)
        self.devtools.call("Target.detachFromTarget", sessionId=session)
        return bool(answer["result"].get("value"))

    def open(self, url: str, tab: str, referer: str | None = None) -> None:
        """Start to open `url`, and return at once. How it went shows in the network log.

        With a `referer`, the page opens as if a link on that address had led to it.
        """
        if referer:
            # WebDriver cannot send a Referer. The default policy would cut it down to its origin.
            self.devtools.send("Page.navigate", tab, url=url, referrer=referer, referrerPolicy="unsafeUrl")
        elif self.steering:
            self.steering.open(url)
        else:
            self.devtools.send("Page.navigate", tab, url=url)


@dataclass(frozen=True)
class BrowserOptions:
    """`proxy` has no login in it, because a command line is public.

    `local_network` lets any page reach private addresses, which a public one otherwise may not.
    """

    width: int = 1920
    height: int = 1080
    headed: bool = False
    proxy: str | None = None
    insecure: bool = False
    local_network: bool = False
    only_host: str | None = None

    def flags(self) -> Iterator[str]:
        yield from _FLAGS
        yield f"--disable-features={_NEEDLESS_FEATURES}" + ",LocalNetworkAccessChecks" * self.local_network
        yield f"--window-size={self.width},{self.height}"
        if not self.headed:
            yield from ("--headless", "--disable-gpu", f"--screen-info={{{self.width}x{self.height}}}")
        if self.proxy:
            yield from (f"--proxy-server={self.proxy}", "--proxy-bypass-list=<-loopback>")
        if self.only_host:
            yield from (
                "--no-proxy-server",
                f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {self.only_host}",
            )
        if self.insecure:
            yield "--ignore-certificate-errors"
        # Chromium refuses to run its sandbox as root. Every other user keeps it.
        if os.geteuid() == 0:
            yield "--no-sandbox"


@contextlib.contextmanager
def launch(workspace: Workspace, window: BrowserOptions, *, steered: bool = True) -> Iterator[Browser]:
    """Start the browser, and a driver for it if `steered`. A driver that fails leaves it without steering.

    The browser's processes end with `workspace`, because asking a hung browser to quit can take minutes.

    Raises:
        ProbeError: The browser is missing, does not start, or is too old.
    """
    program = find_browser()
    profile = f"--user-data-dir={workspace.folder / 'profile'}"
    command = [program, *window.flags(), "--remote-debugging-port=0", profile, "about:blank"]
    address = workspace.start(command, ready=r"DevTools listening on (ws://\S+)\s")
    with contextlib.ExitStack() as stack:
        devtools = stack.enter_context(contextlib.closing(DevTools(address)))
        browser = Browser(devtools, devtools.call("Browser.getVersion")["product"], steering=None)
        if browser.major_version < MIN_VERSION:
            raise ProbeError(
                f"{program} is {browser.version}, and qoelab needs version {MIN_VERSION} or later: "
                "update it, or give the path of a newer one in QOELAB_CHROME"
            )
        if steered:
            try:
                driver = _attach_driver(workspace, urlsplit(address).netloc)
            except ProbeError as error:
                browser.driver_problem = str(error)
            else:
                stack.callback(cast(RemoteConnection, driver.command_executor).close)
                browser.steering = Driver(driver)
        devtools.call("Browser.setDownloadBehavior", behavior="deny")
        yield browser


def _attach_driver(workspace: Workspace, browser_address: str) -> WebDriver:
    program = find_driver()
    if program is None:
        raise ProbeError("no chromedriver was found")
    port = workspace.start([program, "--port=0"], ready=r"started successfully on port (\d+)\.")
    options = Options()
    options.debugger_address = browser_address
    options.page_load_strategy = "none"
    server = f"http://127.0.0.1:{port}"
    config = ClientConfig(server, proxy=Proxy({"proxyType": ProxyType.DIRECT}), timeout=_DRIVER_TIMEOUT_S)
    try:
        return WebDriver(server, options=options, client_config=config)
    except DRIVER_ERRORS as error:
        # Selenium adds a link to its own documentation to some of the driver's messages.
        cause = " ".join(str(getattr(error, "msg", error)).partition("; For documentation")[0].split())
        raise ProbeError(f"{program} could not take over the browser: {cause[:400]}") from error

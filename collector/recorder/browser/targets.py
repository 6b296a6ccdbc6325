"""Reaches the tab and every frame and worker in it, before any of their scripts run."""

from collections.abc import Callable

from collector.errors import ProbeError
from collector.recorder.browser.devtools import DevTools, Message

_DOCUMENTS = ("page", "iframe")
_WORKERS = ("worker", "shared_worker", "service_worker")
_AUTO_ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}


class Targets:
    """Calls `on_attach` with the session and the kind of each tab, out-of-process frame and worker."""

    def __init__(self, devtools: DevTools, on_attach: Callable[[str, str], None]) -> None:
        self._devtools = devtools
        self._on_attach = on_attach
        self._sessions: dict[str, str] = {}
        self.tab = ""
        self.top_frame = ""
        devtools.on("Target.attachedToTarget", self._attached)
        devtools.on("Target.detachedFromTarget", self._detached)
        devtools.on("Page.javascriptDialogOpening", self._dismiss_dialog)
        devtools.call("Target.setAutoAttach", **_AUTO_ATTACH)
        if not devtools.pump_until(lambda: bool(self.tab), 10):
            raise ProbeError("the browser opened no tab")

    def _attached(self, event: Message, parent: str) -> None:
        session, target = event["sessionId"], event["targetInfo"]
        # A service worker is announced twice, and its requests would count twice.
        if target["targetId"] not in self._sessions.values() and target["type"] in _DOCUMENTS + _WORKERS:
            self._sessions[session] = target["targetId"]
            if target["type"] == "page" and not self.tab:
                self.tab, self.top_frame = session, target["targetId"]
            if target["type"] in _DOCUMENTS:
                self._devtools.send("Page.enable", session)
                self._devtools.send("Inspector.enable", session)
            self._on_attach(session, target["type"])
            self._devtools.send("Target.setAutoAttach", session, **_AUTO_ATTACH)
        self._devtools.send("Runtime.runIfWaitingForDebugger", session)

    def _detached(self, event: Message, parent: str) -> None:
        self._sessions.pop(event["sessionId"], None)

    def _dismiss_dialog(self, event: Message, session: str) -> None:
        self._devtools.send("Page.handleJavaScriptDialog", session, accept=False)

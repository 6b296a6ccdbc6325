"""Everything that listens during one visit."""

from pathlib import Path

from collector.browser.devtools import DevTools
from collector.capture.bodies import Bodies
from collector.capture.clock import Clock
from collector.capture.cpu import CpuLog
from collector.capture.media_log import MediaLog
from collector.capture.network_log import NetworkLog
from collector.capture.videos import complete_video
from collector.probe.page_log import PageLog
from storage.recording import Video


class Logs:
    def __init__(self, devtools: DevTools, script: str, folder: Path) -> None:
        self.clock = Clock()
        self.cpu = CpuLog()
        self.network = NetworkLog(devtools, self.clock)
        self.page = PageLog(devtools, self.clock, script, folder)
        self._media = MediaLog(devtools, self.clock)
        self._bodies = Bodies(devtools, self.network, folder)

    def attach(self, session: str, kind: str) -> None:
        self.network.attach(session)
        if kind in ("page", "iframe"):
            self.page.attach_document(session)
            self._media.attach(session)
        elif kind == "worker":
            self.page.attach_worker(session)

    def videos(self) -> tuple[Video, ...]:
        """Containers are parsed only now, so that this takes no CPU from the video."""
        downloads = self._bodies.downloads
        return tuple(
            complete_video(
                loading.video(), self.page.appends.get(loading.source or "", ()), downloads, self._media
            )
            for loading in self.page.loadings
        )

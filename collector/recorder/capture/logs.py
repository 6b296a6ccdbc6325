"""Everything that listens during one visit."""

import contextlib
from dataclasses import replace
from pathlib import Path

from collector.errors import ProbeError
from collector.recorder.browser.devtools import DevTools
from collector.recorder.capture.bodies import Bodies
from collector.recorder.capture.clock import SessionClock
from collector.recorder.capture.cpu import CpuLog
from collector.recorder.capture.media_log import MediaLog
from collector.recorder.capture.network_log import NetworkLog
from collector.recorder.capture.ownership import Ownership
from collector.recorder.capture.replies import Replies
from collector.recorder.capture.videos import complete_video
from collector.recorder.page_script.loading import Loading
from collector.recorder.page_script.page_log import PageLog
from storage.recording import Video


class Logs:
    def __init__(self, devtools: DevTools, script: str, folder: Path) -> None:
        self.clock = SessionClock()
        self.cpu = CpuLog()
        self.network = NetworkLog(devtools, self.clock)
        self.page = PageLog(devtools, self.clock, script, folder)
        self._media = MediaLog(devtools, self.clock)
        self._bodies = Bodies(devtools, self.network, folder)
        self.replies = Replies(devtools, self.network, folder)
        self._ownership = Ownership(self.replies, self.page.fingerprints)

    def attach(self, session: str, kind: str) -> None:
        self.network.attach(session)
        if kind in ("page", "iframe"):
            self.page.attach_document(session)
            self._media.attach(session)
        elif kind == "worker":
            self.page.attach_worker(session)

    def videos(self, *, final: bool = False) -> tuple[Video, ...]:
        """Returns all that is known of each video. This parses containers, which takes CPU from playback."""
        return tuple(map(self._with_media, self.outlines(final=final)))

    def outlines(self, *, final: bool = False) -> list[Video]:
        """Ties the requests to the videos, and returns those with what their manifests say of them."""
        with contextlib.suppress(ProbeError):  # What was read before the browser died will do.
            self.replies.read_all(len(self.page.loadings), unfinished=final)
        self._ownership.update(self.network.exchanges, [loading.source for loading in self.page.loadings])
        videos = []
        for index, loading in enumerate(self.page.loadings):
            source = loading.source or ""
            live = self._ownership.is_live(source)
            if live is None:
                live = self._is_live_without_manifest(index, loading)
            videos.append(
                replace(
                    loading.video(),
                    live=live,
                    rendition_changes=self._ownership.rendition_changes(source),
                    from_timestamps=source in self._ownership.untimed_sources,
                )
            )
        return videos

    def _with_media(self, video: Video) -> Video:
        appends = [
            replace(append, ad=(append.time_s, append.buffer) in self._ownership.ad_appends)
            for append in self.page.appends.get(video.source or "", ())
        ]
        return complete_video(video, appends, self._bodies.downloads, self._media)

    def _is_live_without_manifest(self, index: int, loading: Loading) -> bool | None:
        """A file has a length and a live stream has none. Pieces that a script joins end in a duration."""
        own = [each for each in self.network.exchanges if index in each.videos and each.status in (200, 206)]
        if len({each.url for each in own}) == 1:
            return False if any(each.header("content-length") for each in own) else None
        if own and loading.duration_s is not None and not loading.has_grown:
            return False
        return None

"""Follows the page's main video until it has been watched for long enough, or cannot be."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from collector.browser.devtools import DevTools, Message
from collector.browser.targets import Targets
from collector.capture import media_log
from collector.capture.clock import Clock
from collector.capture.diagnosis import playback_fault, request_fault
from collector.capture.network_log import NetworkLog
from collector.capture.page_log import Loading, PageLog
from collector.derive.start import playback_start_s
from storage.recording import Fault, Plan

_STEP_S = 0.02
_NUDGE_EVERY_S = 0.5
# Players often recover from an error by trying another source.
_ERROR_GRACE_S = 2.0
_HUNG_AFTER_S = 10.0
_SILENT_AFTER_S = 3.0


@dataclass(frozen=True)
class Progress:
    """`watched_s` is None until the first frame."""

    watched_s: float | None
    height: int | None = None
    frozen: bool = False


class Watch:
    def __init__(
        self,
        plan: Plan,
        devtools: DevTools,
        targets: Targets,
        clock: Clock,
        page: PageLog,
        network: NetworkLog,
    ) -> None:
        self._plan = plan
        self._devtools = devtools
        self._targets = targets
        self._clock = clock
        self._page = page
        self._network = network
        self._crashed: set[str] = set()
        self._nudged: tuple[Loading | None, float] = (None, 0.0)
        self._error_since: float | None = None
        self.loading: Loading | None = None
        devtools.on("Inspector.targetCrashed", self._on_crash)

    def run(self, on_step: Callable[[Progress], None]) -> Fault | None:
        while True:
            self._devtools.pump(_STEP_S)
            self.loading = loading = self._main_video()
            start_s = playback_start_s(loading.events, loading.frames) if loading else None
            if self._crashed & {self._targets.tab, loading.element.session if loading else ""}:
                return Fault("invalid", "the browser's tab crashed or was killed")
            if loading and start_s is not None:
                now_s, frame = self._clock.now(), loading.frames[-1]
                on_step(Progress(now_s - start_s, frame.height, now_s - frame.time_s > 0.7))
                if self._finished(loading, start_s):
                    self._await_media_log(loading)
                    return None
                fault = self._fault_while_playing(loading)
            else:
                on_step(Progress(None))
                fault = self._fault_before_playing(loading)
            if fault:
                return fault
            if loading:
                self._nudge(loading, started=start_s is not None)

    def _main_video(self) -> Loading | None:
        """The largest visible element's first source that played, or else its latest."""
        visible = [
            element for element in self._page.elements.values() if element.area_px and element.loadings
        ]
        # A page that is left before its video starts, such as a redirect, is not the one to wait for.
        current = [
            e for e in visible if e.loadings[-1].events[-1].type != "emptied" or any(map(_played, e.loadings))
        ]
        if not current:
            return None
        loadings = max(current, key=lambda element: element.area_px).loadings
        return next(filter(_played, loadings), loadings[-1])

    def _nudge(self, loading: Loading, *, started: bool) -> None:
        """Presses play until the video starts, and later brings it back into view if frames stop."""
        now_s = self._clock.now()
        if started and (loading.events[-1].paused or now_s - loading.frames[-1].time_s < _NUDGE_EVERY_S):
            return
        if self._nudged[0] is not loading or now_s - self._nudged[1] > _NUDGE_EVERY_S:
            self._nudged = (loading, now_s)
            self._page.play(loading.element)

    def _finished(self, loading: Loading, start_s: float) -> bool:
        if loading.error:
            return False
        return loading.events[-1].time_s >= start_s + self._plan.seconds or bool(
            loading.first("ended", "emptied")
        )

    def _await_media_log(self, loading: Loading) -> None:
        """Only a recent freeze needs the log's last batch, to say why it happened."""
        now_s = self._clock.now()
        since_s = now_s - media_log.DELAY_S
        shown = [
            since_s,
            *(frame.time_s for frame in loading.frames if frame.time_s > since_s),
            loading.events[-1].time_s,
        ]
        if any(later - earlier > 0.1 for earlier, later in pairwise(shown)):
            self._devtools.pump(media_log.DELAY_S)

    def _fault_while_playing(self, loading: Loading) -> Fault | None:
        if loading.error:
            return playback_fault(loading, self._page, self._network, "the video broke off")
        if self._clock.now() - loading.events[-1].time_s > _HUNG_AFTER_S:
            return self._hung("the page stopped responding during playback")
        return None

    def _fault_before_playing(self, loading: Loading | None) -> Fault | None:
        now_s = self._clock.now()
        document = self._network.document(self._targets.top_frame)
        if document and (fault := request_fault("the page", document)):
            return fault
        if not ((loading and loading.error) or self._page.player_error):
            self._error_since = None
        elif self._error_since is None:
            self._error_since = now_s
        gave_up = self._error_since is not None and now_s - self._error_since > _ERROR_GRACE_S
        if not gave_up and now_s < self._plan.timeout_s:
            return None
        limit = f"within {self._plan.timeout_s:g} s"
        if document is None:
            return Fault("invalid", "the browser was not steered to the page: its driver may have died")
        if document.response is None:
            return self._hung(f"the page did not answer {limit}")
        if document.error:
            return Fault(
                "failed", f"the address gave no page or video, but a file of type {document.mime_type}"
            )
        heard_s = self._clock.from_epoch(self._page.page.time) if self._page.page else 0.0
        if now_s - heard_s > min(_SILENT_AFTER_S, self._plan.timeout_s / 2):
            return self._hung("the page stopped responding before the video started")
        if loading:
            otherwise = f"the video did not start {limit}"
        elif not self._page.elements:
            otherwise = f"no video appeared on the page {limit}"
        elif any(element.loadings for element in self._page.elements.values()):
            otherwise = f"the page's video did not become visible {limit}"
        else:
            otherwise = f"the page's video was given no source {limit}"
        return playback_fault(loading, self._page, self._network, otherwise)

    def _hung(self, reason: str) -> Fault:
        self._devtools.call("Browser.getVersion")  # raises where it is the browser that hangs
        return Fault("failed", reason)

    def _on_crash(self, event: Message, session: str) -> None:
        self._crashed.add(session)


def _played(loading: Loading) -> bool:
    return playback_start_s(loading.events, loading.frames) is not None

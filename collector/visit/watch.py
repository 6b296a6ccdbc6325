"""Follows the page's content until it has been watched for long enough, or cannot be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

from collector.browser.devtools import DevTools, Message
from collector.browser.targets import Targets
from collector.capture import media_log
from collector.capture.logs import Logs
from collector.derive.screen.ads import HANDOVER_S, LONGEST_UNMARKED_AD_S
from collector.derive.screen.content import Content, find_content
from collector.probe.loading import Loading
from collector.visit.diagnosis import page_fault, playback_fault, start_fault
from collector.visit.journey import Journey
from collector.visit.starter import Starter
from storage.recording import Fault, Forecast, Plan, Video

LONGEST_ADS_S = 180.0
_STEP_S = 0.02
_CALM_STEP_S = 0.1
# Players often recover from an error by trying another source.
_ERROR_GRACE_S = 2.0
_HUNG_AFTER_S = 10.0
# How long a page with only a preview gets to bring up its real player.
_PREVIEW_PATIENCE_S = 5.0


@dataclass(frozen=True)
class Progress:
    """`watched_s` is None until the content's first frame. `forecast` is the early warning's latest."""

    watched_s: float | None
    height: int | None = None
    frozen: bool = False
    ad: bool = False
    ad_end_s: float = 0.0
    downloaded_bytes: int = 0
    forecast: Forecast | None = None


def deadline_s(plan: Plan) -> float:
    """No session outlasts this: two steps of a search, a wait before and after the ads, and the watching."""
    return 4 * plan.timeout_s + LONGEST_ADS_S + plan.seconds + _HUNG_AFTER_S


class Watch:
    def __init__(
        self, plan: Plan, devtools: DevTools, targets: Targets, logs: Logs, journey: Journey | None
    ) -> None:
        """Our own page needs no `journey`."""
        self._plan = plan
        self._devtools = devtools
        self._targets = targets
        self._logs = logs
        self._journey = journey
        self._crashed: set[str] = set()
        self._starter = Starter(logs)
        self._error_s: float | None = None
        devtools.on("Inspector.targetCrashed", self._on_crash)

    def run(self, on_step: Callable[[Progress], None]) -> Fault | None:
        page = self._logs.page
        content, seen = find_content((), (), self._plan), -1
        while True:
            self._devtools.pump(_STEP_S if content.start_s is None else _CALM_STEP_S)
            if seen != page.changes:
                seen = page.changes
                content = find_content([loading.video() for loading in page.loadings], page.steps, self._plan)
            now_s = self._logs.clock.now()
            loading = page.loadings[content.parts[-1]] if content.parts else None
            on_step(replace(_progress(content, now_s), downloaded_bytes=self._logs.network.total_bytes))
            if fault := self._fault(content, loading, now_s):
                return fault
            if not (content.video and loading):
                continue
            if not loading.error and self._is_over(content, content.video, now_s):
                self._await_media_log(content.video)
                return self._cut_short(content, loading)
            self._starter.nudge(content, loading, now_s)

    def _fault(self, content: Content, loading: Loading | None, now_s: float) -> Fault | None:
        if self._crashed & {self._targets.tab, loading.element.session if loading else ""}:
            return Fault("invalid", "the browser's tab crashed or was killed")
        if content.ads.seconds_between(0, now_s) > LONGEST_ADS_S:
            return Fault("failed", f"ads ran for more than {LONGEST_ADS_S:g} s")
        if now_s > deadline_s(self._plan):
            return Fault(
                "failed", f"the page did not let the video be watched within {deadline_s(self._plan):g} s"
            )
        idle = self._starter.wants_a_click(content, now_s)
        if self._journey and (fault := self._journey.advance(now_s, idle=idle)):
            return fault
        gave_up = self._has_given_up(loading, now_s)
        if content.start_s is None or loading is None:
            return self._fault_before_playing(content, loading, now_s, gave_up=gave_up)
        if gave_up and loading.error:
            return playback_fault(loading, self._logs, "the video broke off")
        last = loading.events[-1]
        if last.type != "emptied" and now_s - last.time_s > _HUNG_AFTER_S:
            return self._unless_browser_hangs(Fault("failed", "the page stopped responding during playback"))
        return None

    def _fault_before_playing(
        self, content: Content, loading: Loading | None, now_s: float, *, gave_up: bool
    ) -> Fault | None:
        arrived_s = self._journey.arrived_s if self._journey else 0.0
        # A search has a time limit for each of its two steps.
        since_s = 2 * self._plan.timeout_s * bool(self._logs.page.page) if arrived_s is None else arrived_s
        overdue = now_s - max(since_s, content.ads.last_end_s(now_s)) > self._plan.timeout_s
        waited_s = self._plan.timeout_s
        if fault := page_fault(self._logs, self._targets.top_frame, waited_s if overdue else None):
            return self._unless_browser_hangs(fault)
        if not (overdue or gave_up):
            return None
        hint = self._journey.play_hint() if self._journey else ""
        return start_fault(loading, self._logs, waited_s, hint, after_ad=bool(content.ads.periods))

    def _has_given_up(self, loading: Loading | None, now_s: float) -> bool:
        failing = (loading and loading.error) or self._logs.page.player_error
        self._error_s = (self._error_s or now_s) if failing else None
        return self._error_s is not None and now_s - self._error_s > _ERROR_GRACE_S

    def _is_over(self, content: Content, video: Video, now_s: float) -> bool:
        if content.start_s is None:
            return False
        if self._journey and content.only_preview and now_s - content.start_s < _PREVIEW_PATIENCE_S:
            return False
        end_s = content.watched_until_s(self._plan.seconds)
        stopped = content.stop()
        if stopped is None or stopped.time_s >= end_s:
            return video.events[-1].time_s >= end_s
        too_long_for_an_ad = (video.duration_s or 0) > LONGEST_UNMARKED_AD_S
        if self._journey is None or (stopped.type == "ended" and too_long_for_an_ad):
            return True
        if stopped.type == "ended":  # it may yet prove to have been an ad
            return now_s - stopped.time_s > HANDOVER_S
        # The page may bring the content back, after an ad or from another source.
        coming = any(not self._logs.page.loadings[i].frames for i in content.stage if i > content.parts[-1])
        patience_s = _HUNG_AFTER_S if coming else HANDOVER_S
        return now_s - max(stopped.time_s, content.ads.last_end_s(now_s)) > patience_s

    def _cut_short(self, content: Content, loading: Loading) -> Fault | None:
        """A player that gives up must not score better than one that keeps waiting."""
        stop = content.stop()
        if stop is None or stop.type == "ended" or stop.time_s >= content.watched_until_s(self._plan.seconds):
            return None
        position_s = loading.frames[-1].media_time_s
        if position_s > (loading.duration_s or float("inf")) - 1:
            return None
        return playback_fault(loading, self._logs, f"the page took the video away at {position_s:.1f} s")

    def _await_media_log(self, video: Video) -> None:
        """Only a recent freeze needs the log's last batch, to say why it happened."""
        since_s = self._logs.clock.now() - media_log.DELAY_S
        shown_s = [since_s, *(f.time_s for f in video.frames if f.time_s > since_s), video.events[-1].time_s]
        if not video.events[-1].paused and any(later - earlier > 0.1 for earlier, later in pairwise(shown_s)):
            self._devtools.pump(media_log.DELAY_S)

    def _unless_browser_hangs(self, fault: Fault) -> Fault:
        self._devtools.call("Browser.getVersion")  # raises where it does
        return fault

    def _on_crash(self, event: Message, session: str) -> None:
        self._crashed.add(session)


def _progress(content: Content, now_s: float) -> Progress:
    ad, ad_end_s = content.ads.showing(now_s), content.ads.last_end_s(now_s)
    if content.video is None or content.start_s is None:
        return Progress(None, ad=ad, ad_end_s=ad_end_s)
    watched_s = now_s - content.start_s - content.ads.seconds_between(content.start_s, now_s)
    frame = content.video.frames[-1]
    return Progress(watched_s, frame.height, now_s - frame.time_s > 0.7, ad, ad_end_s)

"""Follows the page's content until it has been watched for long enough, or cannot be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

from collector.derive.screen.ads import LONGEST_ADS_S
from collector.derive.screen.content import Content, find_content
from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.browser.targets import Targets
from collector.recorder.capture import media_log
from collector.recorder.capture.logs import Logs
from collector.recorder.page_script.loading import Loading
from collector.recorder.visit.diagnosis import page_fault, start_fault
from collector.recorder.visit.full_screen import FullScreen
from collector.recorder.visit.navigation import Navigator
from collector.recorder.visit.starter import Starter
from collector.recorder.visit.stopping import is_watch_over
from collector.recorder.visit.walls import WallFinder
from storage.recording import Fault, Forecast, Plan, Video

_STEP_S = 0.02
_CALM_STEP_S = 0.1
# Players often recover from an error by trying another source.
_ERROR_GRACE_S = 2.0
_HUNG_AFTER_S = 10.0
# A picture that has stood for this long is not merely between two of the page's reports.
_STANDING_S = 0.5
# A page that refuses the probe may need a moment to say why.
_REFUSALS = (401, 403, 429, 503)
_REFUSAL_WAIT_S = 1.5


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
    """Follows the page until the watch is over. It judges only a video that never starts, or a dead page.

    After `run`, `ended_s` says when it stopped, and `wall` holds the words of a login wall or a bot check.
    """

    def __init__(
        self, plan: Plan, devtools: DevTools, targets: Targets, logs: Logs, journey: Navigator | None
    ) -> None:
        """Our own page needs no `journey`."""
        self._plan = plan
        self._devtools = devtools
        self._targets = targets
        self._logs = logs
        self._journey = journey
        self._crashed: set[str] = set()
        self._starter = Starter(logs)
        self._full_screen = FullScreen(plan, logs)
        self._walls = WallFinder(devtools)
        self._error_s: float | None = None
        self._completed: tuple[Video, ...] = ()
        self.ended_s: float | None = None
        self.wall: str | None = None
        devtools.on("Inspector.targetCrashed", self._on_crash)

    def run(self, on_step: Callable[[Progress], None]) -> Fault | None:
        page = self._logs.page
        content, seen = self._content(), -1
        while True:
            self._devtools.pump(_STEP_S if content.start_s is None else _CALM_STEP_S)
            if seen != page.changes:
                content, seen = self._content(), page.changes
            now_s = self.ended_s = self._logs.clock.now()
            loading = page.loadings[content.parts[-1]] if content.parts else None
            on_step(replace(_progress(content, now_s), downloaded_bytes=self._logs.network.total_bytes))
            if fault := self._fault(content, loading, now_s):
                self._look_for_a_wall(content, now_s)
                return fault
            if content.start_s is not None or content.ads.periods:
                self._logs.replies.read_finished(len(page.loadings))
            if self._is_over(content, now_s):
                self._learn_ads_and_liveness()
                content = self._content()
                if self._is_over(content, now_s):
                    self._await_media_log(content)
                    self._look_for_a_wall(content, now_s)
                    return None
                continue
            if not (content.video and loading):
                continue
            if content.start_s and content.video.frames[-1].time_s > content.start_s + _STANDING_S:
                self._walls.note_harmless(now_s)
            self._act_as_viewer(content, loading, now_s)

    def _act_as_viewer(self, content: Content, loading: Loading, now_s: float) -> None:
        """Puts the player in full screen and starts it, unless a wall is in the way."""
        enlarge = self._full_screen.is_due(content, loading, now_s)
        is_unstarted = content.start_s is None and loading.events[-1].paused
        if self._journey and (enlarge or is_unstarted) and self._walls.may_cover_the_video(now_s):
            return
        if enlarge and not (self._journey and self._journey.is_pressing(now_s)):
            self._full_screen.enter(loading, now_s)
        self._starter.nudge(content, loading, now_s)

    def _learn_ads_and_liveness(self) -> None:
        """Either may mean that the watch is not over. Only the media shows which stretches were ads."""
        if self._logs.replies.listings.marks_ads:
            self._completed = self._logs.videos()
            self._devtools.call("Browser.getVersion")  # Catches up with what the page reported meanwhile.
        else:
            self._completed = tuple(self._logs.outlines())

    def _content(self) -> Content:
        videos = [loading.video() for loading in self._logs.page.loadings]
        for index, completed in enumerate(self._completed):
            videos[index] = replace(videos[index], live=completed.live, chunks=completed.chunks)
        return find_content(videos, self._logs.page.steps, self._plan)

    def _fault(self, content: Content, loading: Loading | None, now_s: float) -> Fault | None:
        if self._crashed & {self._targets.tab, loading.element.session if loading else ""}:
            return Fault("invalid", "the browser's tab crashed or was killed")
        if fault := _too_many_ads(content, now_s):
            return fault
        if now_s > deadline_s(self._plan):
            return Fault(
                "failed", f"the page did not let the video be watched within {deadline_s(self._plan):g} s"
            )
        idle = self._starter.wants_a_click(content, now_s)
        if self._journey and (fault := self._journey.advance(now_s, idle=idle)):
            return fault
        if content.start_s is None or loading is None:
            return self._fault_before_playing(content, loading, now_s)
        last = loading.events[-1]
        if last.type != "emptied" and now_s - last.time_s > _HUNG_AFTER_S:
            return self._unless_browser_hangs(Fault("failed", "the page stopped responding during playback"))
        return None

    def _fault_before_playing(self, content: Content, loading: Loading | None, now_s: float) -> Fault | None:
        arrived_s = self._journey.arrived_s if self._journey else 0.0
        # A search has a time limit for each of its two steps.
        since_s = 2 * self._plan.timeout_s * bool(self._logs.page.page) if arrived_s is None else arrived_s
        overdue = now_s - max(since_s, content.ads.last_end_s(now_s)) > self._plan.timeout_s
        waited_s = self._plan.timeout_s
        if fault := page_fault(self._logs, self._targets.top_frame, waited_s if overdue else None):
            return self._unless_browser_hangs(fault)
        if not (self._has_failed_to_load(loading, now_s) or overdue):
            return None
        hint = self._journey.play_hint() if self._journey else ""
        fault = start_fault(content, loading, self._logs, waited_s, hint)
        if self._journey and self._journey.lacks_a_click and (loading is None or loading.source is None):
            return Fault("invalid", fault.reason)
        return fault

    def _has_failed_to_load(self, loading: Loading | None, now_s: float) -> bool:
        failing = (loading and loading.error) or self._logs.page.player_errors
        self._error_s = (self._error_s or now_s) if failing else None
        return self._error_s is not None and now_s - self._error_s > _ERROR_GRACE_S

    def _is_over(self, content: Content, now_s: float) -> bool:
        return is_watch_over(content, self._plan, self._logs, now_s, own_page=self._journey is None)

    def _look_for_a_wall(self, content: Content, now_s: float) -> None:
        if self._journey is None or content.ended_s() is not None:
            return
        frames = content.video.frames if content.video and content.start_s is not None else ()
        playing = bool(frames) and now_s - frames[-1].time_s < _STANDING_S
        document = self._logs.network.document(self._targets.top_frame)
        if document and document.status in _REFUSALS:
            self._devtools.pump(_REFUSAL_WAIT_S)
        self.wall = self._walls.find(now_s, playing=playing)

    def _await_media_log(self, content: Content) -> None:
        """Only a recent freeze needs the log's last batch, to say why it happened."""
        video = content.video
        assert video is not None
        since_s = self._logs.clock.now() - media_log.DELAY_S
        shown_s = [since_s, *(f.time_s for f in video.frames if f.time_s > since_s), video.events[-1].time_s]
        if not video.events[-1].paused and any(later - earlier > 0.1 for earlier, later in pairwise(shown_s)):
            self._devtools.pump(media_log.DELAY_S)

    def _unless_browser_hangs(self, fault: Fault) -> Fault:
        self._devtools.call("Browser.getVersion")  # raises where it does
        return fault

    def _on_crash(self, event: Message, session: str) -> None:
        self._crashed.add(session)


def _too_many_ads(content: Content, now_s: float) -> Fault | None:
    """A page that is stuck in its ads has failed, but a long break in a channel's stream is no fault."""
    ad_s = content.ads.seconds_between(0, now_s)
    if ad_s - sum(until_s - from_s for from_s, until_s in content.ads.by_manifest) > LONGEST_ADS_S:
        return Fault("failed", f"ads ran for more than {LONGEST_ADS_S:g} s")
    if ad_s > LONGEST_ADS_S and content.start_s is None:
        return Fault("invalid", f"the stream was in an ad break for all of {LONGEST_ADS_S:g} s")
    return None


def _progress(content: Content, now_s: float) -> Progress:
    ad, ad_end_s = content.ads.showing(now_s), content.ads.last_end_s(now_s)
    if content.video is None or content.start_s is None:
        return Progress(None, ad=ad, ad_end_s=ad_end_s)
    watched_s = now_s - content.start_s - content.ads.seconds_between(content.start_s, now_s)
    frame = content.video.frames[-1]
    return Progress(watched_s, frame.height, now_s - frame.time_s > 0.7, ad, ad_end_s)

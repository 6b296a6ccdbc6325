"""Gets the content to play, and keeps it in view."""

from collector.derive.screen.ads import HANDOVER_S
from collector.derive.screen.content import Content
from collector.recorder.capture.logs import Logs
from collector.recorder.page_script.loading import Loading

_NUDGE_EVERY_S = 0.25
_OUT_OF_VIEW_AFTER_S = 0.5
_IDLE_AFTER_S = 0.7
_CONSENT_PATIENCE_S = 4.0


class Starter:
    def __init__(self, logs: Logs) -> None:
        self._logs = logs
        self._nudged: tuple[Loading | None, float] = (None, 0.0)
        self._active_s = 0.0

    def wants_a_click(self, content: Content, now_s: float) -> bool:
        """Nothing plays and nothing is on its way, so a click cannot pause what was about to start."""
        video = content.video
        if content.only_preview and video:
            return now_s - video.events[0].time_s > _IDLE_AFTER_S
        buffered = video is not None and video.events[-1].buffered_s > 0
        if (
            content.start_s is not None
            or buffered
            or content.ads.showing(now_s)
            or self._logs.network.fetching_video()
        ):
            self._active_s = now_s
        elif video:
            self._active_s = max(
                [self._active_s, *(event.time_s for event in video.events if event.type != "tick")]
            )
        return now_s - self._active_s > _IDLE_AFTER_S

    def nudge(self, content: Content, loading: Loading, now_s: float) -> None:
        """Calls play until the video starts, and later brings it back into view if frames stop."""
        recently = self._nudged[0] is loading and now_s - self._nudged[1] < _NUDGE_EVERY_S
        if not recently and self._needs_a_nudge(content, loading, now_s):
            self._nudged = (loading, now_s)
            self._logs.page.play(
                loading.element, after_consent=now_s - loading.events[0].time_s < _CONSENT_PATIENCE_S
            )

    def _needs_a_nudge(self, content: Content, loading: Loading, now_s: float) -> bool:
        if loading.source is None or content.ads.showing(now_s):
            return False
        if content.video and content.start_s is not None:
            # From here on a pause is the service's doing, and is not ours to end.
            standing_s = now_s - content.video.frames[-1].time_s
            return not loading.events[-1].paused and standing_s > _OUT_OF_VIEW_AFTER_S
        # Another element may be about to play an ad, for which this one is waiting.
        staged = (self._logs.page.loadings[index] for index in content.stage)
        alone = len({other.element for other in staged if other.events[-1].type != "emptied"}) <= 1
        return alone or now_s - max(loading.events[0].time_s, content.ads.last_end_s(now_s)) > HANDOVER_S

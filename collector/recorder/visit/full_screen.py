"""Puts the player in full screen, as a viewer would, and again whenever its picture has shrunk."""

from collector.derive.screen.content import Content
from collector.derive.screen.picture import fills_display
from collector.recorder.capture.logs import Logs
from collector.recorder.page_script.loading import Loading
from storage.recording import Plan

_RETRY_S = 0.3
# A page that forbids full screen, or leaves it again at once, is asked less and less often.
_QUICK_TRIES = 4
_SLOW_RETRY_S = 2.0
_MAX_TRIES = 30


class FullScreen:
    def __init__(self, plan: Plan, logs: Logs) -> None:
        self._plan = plan
        self._logs = logs
        self._tries = 0
        self._tried_s = -_SLOW_RETRY_S

    def is_due(self, content: Content, loading: Loading, now_s: float) -> bool:
        """Whether the picture does not fill the display, and it is time for another try."""
        retry_s = _RETRY_S if self._tries < _QUICK_TRIES else _SLOW_RETRY_S
        if self._plan.inline or self._tries >= _MAX_TRIES or now_s - self._tried_s < retry_s:
            return False
        last = loading.events[-1]
        if loading.source is None or last.type == "emptied" or content.ads.showing(now_s):
            return False
        if last.paused and content.start_s is not None:  # The page may be showing something else.
            return False
        if last.picture_px is None or fills_display(last.picture_px, self._plan):
            return False
        # Among several videos, the main one is known only once it has its picture's size.
        elements = {other.element for other in self._logs.page.loadings if other.events[-1].area_px}
        return loading.has_metadata or len(elements) == 1

    def enter(self, loading: Loading, now_s: float) -> None:
        self._tries += 1
        self._tried_s = now_s
        self._logs.page.enter_full_screen(loading.element)

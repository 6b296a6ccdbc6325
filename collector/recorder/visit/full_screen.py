"""Puts the player in full screen, as a viewer would, and again whenever its picture has shrunk.

The "content" is the page's main video, as opposed to its ads and previews.
"""

from collector.derive.screen.content import PageContent
from collector.derive.screen.picture import fills_display
from collector.recorder.page_script.load_attempt import LoadAttempt
from collector.recorder.page_script.page_log import PageLog
from storage.recording import Plan

# A page that forbids full screen, or leaves it again at once, is retried less often, up to a limit.
_QUICK_TRIES = 4
_QUICK_RETRY_S = 0.3
_SLOW_RETRY_S = 2.0
_MAX_TRIES = 30


class FullScreen:
    """Decides when to ask for full screen, and counts the tries."""

    def __init__(self, plan: Plan, page: PageLog) -> None:
        self._plan = plan
        self._page = page
        self._tries = 0
        self._last_try_s = -_SLOW_RETRY_S

    def is_due(self, content: PageContent, attempt: LoadAttempt, now_s: float) -> bool:
        """Returns whether the content's picture does not fill the display, and it is time for another try."""
        retry_s = _QUICK_RETRY_S if self._tries < _QUICK_TRIES else _SLOW_RETRY_S
        if self._plan.inline or self._tries >= _MAX_TRIES or now_s - self._last_try_s < retry_s:
            return False
        if attempt.source is None or attempt.is_emptied or content.ads.showing(now_s):
            return False
        latest = attempt.events[-1]
        if latest.paused and content.start_s is not None:  # The page may be showing something else.
            return False
        if latest.picture_px is None or fills_display(latest.picture_px, self._plan):
            return False
        # Among several videos, the main one is known only once it has its picture's size.
        visible_elements = {other.element_number for other in self._page.attempts if other.events[-1].area_px}
        return attempt.has_metadata or len(visible_elements) == 1

    def enter(self, attempt: LoadAttempt, now_s: float) -> None:
        """Asks for full screen. Later reports show whether it worked."""
        self._tries += 1
        self._last_try_s = now_s
        self._page.enter_full_screen(attempt.element)

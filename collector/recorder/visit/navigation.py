"""Follows a recipe as a viewer would: refuse consent, search, pick the result, press play, skip ads."""

from collections import Counter
from urllib.parse import quote, urljoin

from collector.recorder.browser.chromium import Browser
from collector.recorder.job import Job
from collector.recorder.page_script.page_log import PageLog
from collector.recorder.recipes.recipe import GENERIC
from storage.recording import RESULT_STEPS, Fault

# The probe looks four times a second.
_FRESH_S = 0.4
_RETRY_S = {
    "consent": 1.0,
    "search": 2.0,
    "result": 2.0,
    "first_result": 2.0,
    "skip": 0.5,
    "play": 2.0,
    "video": 3.0,
}
# More would keep toggling something that is not what we take it for.
_MOST_PRESSES = {"consent": 3, "play": 3, "video": 2}
_BOX_PATIENCE_S = 5.0
_TITLE_PATIENCE_S = 3.0


class Navigator:
    """Without a driver nothing is pressed, and only a video that needs no click plays."""

    def __init__(self, job: Job, page: PageLog, browser: Browser) -> None:
        self._job = job
        self._page = page
        self._steering = browser.steering
        self._driver_problem = browser.driver_problem or "no chromedriver was found"
        self._tried_s: dict[str, float] = {}
        self._tries: Counter[str] = Counter()
        self._search_url: str | None = None
        self._searched_s: float | None = None
        self._results_s: float | None = None

    @property
    def arrived_s(self) -> float | None:
        """When the way to the video's page was behind us, or None until then."""
        if not self._job.plan.search:
            return 0.0
        return next((step.time_s for step in self._page.steps if step.name in RESULT_STEPS), None)

    def advance(self, now_s: float, *, idle: bool) -> Fault | None:
        """Takes the next step, if one is due. `idle` says that no video is playing or loading."""
        if self._page.bad_selector:
            return self._failed(f"has a selector that the browser refuses: {self._page.bad_selector}")
        if self._steering and self._steering.dead and (idle or self.arrived_s is None):
            return Fault("invalid", "the browser's driver crashed or was killed")
        if self._press("consent", now_s):
            return None
        if self.arrived_s is None:
            return self._pick_result(now_s) if self._has_searched(now_s) else self._search(now_s)
        if not self._press("skip", now_s) and idle:
            self._press("play" if self._sees("play", now_s) and self._may("play") else "video", now_s)
        return None

    def is_pressing(self, now_s: float) -> bool:
        """Whether a click is under way, or is due for a consent dialog."""
        if self._steering is None:
            return False
        if self._sees("consent", now_s) and self._may("consent"):
            return True
        return self._steering.busy and bool(self._tried_s)

    @property
    def lacks_a_click(self) -> bool:
        """Whether the page shows a play button that the probe has no driver to press."""
        return self._steering is None and "play" in self._page.controls

    def play_hint(self) -> str:
        """What to add to a report of a video that never began to load."""
        if self._steering is None:
            return f"; nothing could be clicked, since {self._driver_problem}"
        if any(step.name == "play" for step in self._page.steps):
            return ", although play was pressed"
        recipe = self._job.recipe
        if recipe.video and not any(loading.events[-1].area_px for loading in self._page.loadings):
            return f"; the recipe {recipe.name} found nothing for video: {_listed(recipe.video)}"
        if recipe.name == GENERIC:
            return ", and no play button was found"
        return f"; the recipe {recipe.name} found nothing for play: {_listed(recipe.play[:3])}"

    def _has_searched(self, now_s: float) -> bool:
        typed = next((step.time_s for step in self._page.steps if step.name == "search"), None)
        self._searched_s = self._searched_s or typed
        return self._searched_s is not None

    def _search(self, now_s: float) -> Fault | None:
        plan, search = self._job.plan, self._job.recipe.search
        if self._steering is None:
            return Fault("invalid", f"a search needs chromedriver, and {self._driver_problem}")
        if self._page.page:
            self._search_url = self._page.page.url
            if self._press("search", now_s, plan.search) or self._steering.busy:
                return None
            if search.url and (not search.box or now_s > min(_BOX_PATIENCE_S, plan.timeout_s / 2)):
                self._steering.open(
                    urljoin(plan.url, search.url.replace("{query}", quote(plan.search or "", safe="")))
                )
                self._searched_s = now_s
                return None
        return self._overdue("search.box", search.box, now_s)

    def _pick_result(self, now_s: float) -> Fault | None:
        """The result with the title's words, or else the first: but not a link left from the page before."""
        moved_on = self._page.page is not None and self._page.page.url != self._search_url
        if not self._press("result", now_s) and moved_on and self._sees("first_result", now_s):
            self._results_s = self._results_s or now_s
            if now_s - self._results_s > _TITLE_PATIENCE_S:
                self._press("first_result", now_s)
        return self._overdue("search.result", self._job.recipe.search.result, now_s - (self._searched_s or 0))

    def _overdue(self, step: str, selectors: tuple[str, ...], waited_s: float) -> Fault | None:
        if waited_s < self._job.plan.timeout_s or self._page.page is None:
            return None
        return self._failed(
            f"found nothing to press for {step} within {self._job.plan.timeout_s:g} s: {_listed(selectors)}"
        )

    def _failed(self, how: str) -> Fault:
        return Fault("invalid", f"the recipe {self._job.recipe.name} {how}")

    def _sees(self, control: str, now_s: float) -> bool:
        return now_s - self._page.controls.get(control, -_FRESH_S) < _FRESH_S

    def _may(self, control: str) -> bool:
        return self._tries[control] < _MOST_PRESSES.get(control, 1000)

    def _press(self, control: str, now_s: float, text: str | None = None) -> bool:
        """Whether the control is there to be pressed; it is, once the driver is free."""
        if not (self._steering and self._sees(control, now_s) and self._may(control)):
            return False
        rivals = ("play", "video") if control in ("play", "video") else (control,)
        if not self._steering.busy and all(
            now_s - self._tried_s.get(c, -60) > _RETRY_S[control] for c in rivals
        ):
            self._tried_s[control] = now_s
            self._tries[control] += 1
            self._steering.press(control, text)
        return True


def _listed(selectors: tuple[str, ...]) -> str:
    return " or ".join(f"`{selector}`" for selector in selectors)

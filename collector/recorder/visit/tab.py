"""One visit to one address, from setting the tab up to the finished recording."""

import base64
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from collector.errors import ProbeError
from collector.media.roles import Role, role_of
from collector.recorder.browser.chromium import Browser
from collector.recorder.browser.devtools import Message
from collector.recorder.browser.targets import Targets
from collector.recorder.capture.har import build_har
from collector.recorder.capture.logs import Logs
from collector.recorder.capture.pinger import Pinger
from collector.recorder.job import Job
from collector.recorder.page_script.script import document_script
from collector.recorder.players.own_page import OwnPage, is_own
from collector.recorder.visit.conditions import set_up_tab, user_agent_override
from collector.recorder.visit.interceptor import Interceptor
from collector.recorder.visit.navigation import Navigator
from collector.recorder.visit.stall_predictor import StallPredictor
from collector.recorder.visit.watch import Progress, Watch
from storage.errors import QoelabError
from storage.recording import Fault, Recording

_SCREENSHOT_TIMEOUT_S = 5.0
_HANDOVER_LAG_S = 0.3


class MisleadingUrlError(QoelabError):
    """The address looked like a page and is media, or the other way round."""

    def __init__(self, role: Role) -> None:
        self.role = role


class Tab:
    def __init__(self, browser: Browser, job: Job, own_page: OwnPage | None, folder: Path) -> None:
        self._browser = browser
        self._job = job
        self._own_page = own_page
        devtools = browser.devtools
        self._logs = logs = Logs(
            devtools, document_script(None if own_page else job.recipe, job.plan.search), folder
        )
        self.clock = logs.clock
        self._targets = Targets(devtools, self._attach)
        journey = None if own_page else Navigator(job, logs.page, browser)
        self._watch = Watch(job.plan, devtools, self._targets, logs, journey)
        self._lookout = job.warning_model and StallPredictor(
            job.warning_model, logs.network, job.plan.seconds
        )
        Interceptor(devtools, job, own_page)
        set_up_tab(job, browser, self._targets.tab)

    def play(
        self, pinger: Pinger, on_progress: Callable[[Progress], None], *, check_url: bool
    ) -> Fault | None:
        def on_step(progress: Progress) -> None:
            if check_url and progress.watched_s is None:
                self._check_url()
            if not self._job.access.proxy:
                # An ad's host must not pass for the content's.
                pinger.peer = self._logs.network.media_peer(progress.ad_end_s - _HANDOVER_LAG_S)
            self._logs.cpu.sample(self.clock.now())
            if self._lookout:
                progress = replace(progress, forecast=self._lookout.look(self.clock.now(), progress, pinger))
            on_progress(progress)

        self.clock.restart()
        url = self._own_page.url if self._own_page else self._job.plan.url
        self._browser.open(url, self._targets.tab, self._job.recipe.referer_for(url))
        try:
            return self._watch.run(on_step)
        except ProbeError as error:
            return Fault("invalid", str(error))

    def screenshot(self) -> bytes | None:
        """None where the page or the browser is past drawing one."""
        answers: list[Message | None] = []
        try:
            self._browser.devtools.send("Page.captureScreenshot", self._targets.tab, answers.append)
            self._browser.devtools.pump_until(lambda: bool(answers), _SCREENSHOT_TIMEOUT_S)
        except ProbeError:
            return None
        return base64.b64decode(answers[0]["data"]) if answers and answers[0] else None

    def facts(self, blank: Recording) -> Recording:
        logs = self._logs
        videos = logs.videos(final=True)  # This also settles each request's role for the HAR.
        page = logs.page.page
        title = page.title if page and page.title else None
        milestones = logs.network.page_events.items()
        har = build_har(
            self.clock.started_at,
            (exchange for exchange in logs.network.exchanges if not is_own(exchange.url)),
            title=title or blank.plan.url,
            milestones_s={
                name: time_s for (session, name), time_s in milestones if session == self._targets.tab
            },
            browser=self._browser.version,
            ended_s=self.clock.now(),
        )
        return replace(
            blank,
            started_at=self.clock.started_at,
            har=har,
            browser=self._browser.version,
            driver=self._browser.steering.version if self._browser.steering else None,
            recipe=None if self._own_page else self._job.recipe.name,
            player=self._own_page.player if self._own_page else None,
            title=title,
            page_url=page.url if page and page.url.startswith("http") and not self._own_page else None,
            viewport=page.viewport if page else None,
            steps=tuple(logs.page.steps),
            videos=videos,
            load=tuple(logs.cpu.samples),
            outlook=self._lookout.outlook() if self._lookout else None,
            ended_s=self._watch.ended_s,
            player_errors=tuple(logs.page.player_errors),
            wall=self._watch.wall,
            empty_replies_are_wall=self._job.recipe.wall.empty_replies,
        )

    def _attach(self, session: str, kind: str) -> None:
        self._logs.attach(session, kind)
        if override := user_agent_override(self._job.plan, self._browser):
            self._browser.devtools.send("Network.setUserAgentOverride", session, **override)

    def _check_url(self) -> None:
        replies = (e for e in self._logs.network.exchanges if e.status in (200, 206) and not is_own(e.url))
        first = next(replies, None)
        if first is None or first.type not in (
            ("Media", "XHR", "Fetch") if self._own_page else ("Document",)
        ):
            return
        if "html" in first.mime_type:
            if self._own_page and not first.url.partition("?")[0].endswith((".m3u8", ".mpd")):
                raise MisleadingUrlError("other")
        elif not self._own_page and (role := role_of(first.url, first.mime_type)) != "other":
            raise MisleadingUrlError(role)

"""One visit to one address, with every listener attached."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from collector.browser.chromium import Browser
from collector.browser.targets import Targets
from collector.capture.bodies import Bodies
from collector.capture.clock import Clock
from collector.capture.cpu import CpuLog
from collector.capture.har import build_har
from collector.capture.media_log import MediaLog
from collector.capture.network_log import NetworkLog
from collector.capture.page_log import PageLog
from collector.capture.pinger import Pinger
from collector.capture.redact import redact_text
from collector.capture.videos import build_video
from collector.capture.watch import Progress, Watch
from collector.errors import ProbeError
from collector.media.roles import Role, role_of
from collector.players.own_page import OwnPage, is_own
from storage.recording import Fault, Plan, Recording


class MisleadingUrlError(Exception):
    """The address looked like a page and is media, or the other way round."""

    def __init__(self, role: Role) -> None:
        self.role = role


class Tab:
    def __init__(self, browser: Browser, plan: Plan, own_page: OwnPage | None, folder: Path) -> None:
        self._browser = browser
        self._plan = plan
        self._own_page = own_page
        devtools = browser.devtools
        self.clock = Clock()
        self._network = NetworkLog(devtools, self.clock)
        self._page = PageLog(devtools, self.clock)
        self._media = MediaLog(devtools, self.clock)
        self._bodies = Bodies(devtools, self._network, folder)
        self._cpu = CpuLog()
        self._targets = Targets(devtools, self._network.attach, self._attach_document)
        self._watch = Watch(plan, devtools, self._targets, self.clock, self._page, self._network)
        if own_page:
            own_page.serve(devtools, self._targets.tab)
        size = {"width": plan.display_width, "height": plan.display_height}
        devtools.call(
            "Emulation.setDeviceMetricsOverride", self._targets.tab, deviceScaleFactor=1, mobile=False, **size
        )

    def play(
        self, pinger: Pinger, on_progress: Callable[[Progress], None], *, check_url: bool
    ) -> Fault | None:
        def on_step(progress: Progress) -> None:
            if check_url and progress.watched_s is None:
                self._check_url()
            pinger.peer = self._network.media_peer()
            self._cpu.sample(self.clock.now())
            on_progress(progress)

        self.clock.restart()
        self._browser.open(self._own_page.url if self._own_page else self._plan.url, self._targets.tab)
        try:
            return self._watch.run(on_step)
        except ProbeError as error:
            return Fault("invalid", str(error))

    def facts(self, blank: Recording) -> Recording:
        """Fills in what was heard. Parsing is left until now, so that it takes no CPU from the video."""
        page = self._page.page
        title = redact_text(page.title) if page and page.title else None
        loadings = [loading for element in self._page.elements.values() for loading in element.loadings]
        events = self._network.page_events
        har = build_har(
            self.clock.started_at,
            (exchange for exchange in self._network.exchanges if not is_own(exchange.url)),
            title=title or blank.plan.url,
            milestones_s={
                name: time_s for (session, name), time_s in events.items() if session == self._targets.tab
            },
            browser=self._browser.version,
            ended_s=self.clock.now(),
        )
        return replace(
            blank,
            started_at=self.clock.started_at,
            har=har,
            browser=self._browser.version,
            driver=self._browser.driver_version,
            player=self._own_page.player if self._own_page else None,
            title=title,
            viewport=page.viewport if page else None,
            videos=tuple(
                build_video(
                    each,
                    self._page.appends.get(each.source, ()),
                    self._bodies.downloads,
                    self._media,
                    self.clock,
                )
                for each in loadings
            ),
            watched=loadings.index(self._watch.loading) if self._watch.loading else None,
            load=tuple(self._cpu.samples),
        )

    def _attach_document(self, session: str) -> None:
        self._page.attach(session)
        self._media.attach(session)

    def _check_url(self) -> None:
        replies = (e for e in self._network.exchanges if e.status in (200, 206) and not is_own(e.url))
        first = next(replies, None)
        if first is None:
            return
        if "html" in first.mime_type:
            if self._own_page:
                raise MisleadingUrlError("other")
        elif not self._own_page and (role := role_of(first.url, first.mime_type)) != "other":
            raise MisleadingUrlError(role)

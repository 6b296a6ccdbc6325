"""Sets a session's process up in the lab, and adds the true conditions to its recording."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from collector.errors import ProbeError
from collector.lab.server import serve
from collector.lab.wire.relay import LATE_S
from collector.lab.wire.testbed import URL, Testbed
from collector.recorder.job import Job
from storage.lab import LabRun
from storage.recording import Fault, Recording

_MOST_LATE_SHARE = 0.02


@dataclass(frozen=True)
class Setup:
    folder: Path
    run: LabRun

    def start(self) -> "Stage":
        return Stage(self)


class Stage:
    def __init__(self, setup: Setup) -> None:
        self._run, self._stack = setup.run, contextlib.ExitStack()
        paced = setup.run.shaping == "paced"
        self._origin = self._stack.enter_context(serve(setup.folder, setup.run.link)) if paced else None
        self._testbed = None if paced else Testbed(setup.folder, setup.run.link)
        if self._testbed and self._testbed.by_netem:
            self._run = replace(self._run, shaping="netem")

    def aimed(self, job: Job) -> Job:
        url = (self._origin.url if self._origin else URL) + urlsplit(job.plan.url).path
        return replace(job, plan=replace(job.plan, url=url), sealed=True)

    def finish(self, recording: Recording) -> Recording:
        """A link that did not keep to its figures makes the session invalid."""
        self._stack.close()
        started, fault = self._origin.started if self._origin else None, recording.fault
        if self._testbed:
            try:
                report = self._testbed.close()
                started = report.started
                if report.late > _MOST_LATE_SHARE * report.packets:
                    late = f"{report.late / report.packets:.0%} of the packets over {LATE_S * 1000:g} ms late"
                    raise ProbeError(f"the probe was short of CPU: the lab's link carried {late}")
            except ProbeError as error:
                fault = Fault("invalid", str(error))
        start_s = started and round(started - recording.started_at.timestamp(), 4)
        pings = recording.pings if self._testbed else ()  # they would have measured loopback
        return replace(recording, fault=fault, pings=pings, lab=replace(self._run, link_start_s=start_s))

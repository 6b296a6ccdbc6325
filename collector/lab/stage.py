"""Puts a worker process behind the lab's link, and adds the link's true conditions to its recording.

A stage is the server and the link of one session. The classes here implement the protocols in
`collector.daemon.worker.staging`, through which the worker uses them.
"""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from collector.errors import ProbeError
from collector.lab.emulation.relay import LATE_AFTER_S, RelayReport
from collector.lab.emulation.testbed import SERVER_URL, Testbed
from collector.lab.server import OriginServer, serve
from collector.recorder.job import Job
from storage.lab import LabRun
from storage.recording import Fault, Recording

_MAX_LATE_SHARE = 0.02


@dataclass(frozen=True)
class LabStage:
    """A stage that is yet to be set up: the folder of the encoded video, and the run's conditions."""

    folder: Path
    run: LabRun

    def start(self) -> "PacedStage | PacketStage":
        """Starts the server and the link. The worker calls this before it starts any thread."""
        if self.run.shaping == "paced":
            return PacedStage(self.folder, self.run)
        return PacketStage(self.folder, self.run)


class PacedStage:
    """Runs a server on loopback that imitates the link by pacing its replies."""

    def __init__(self, folder: Path, run: LabRun) -> None:
        self._run = run
        self._cleanup = contextlib.ExitStack()
        self._origin: OriginServer = self._cleanup.enter_context(serve(folder, run.link))

    def point_at_server(self, job: Job) -> Job:
        """Returns the job with the address of this stage's server."""
        return _with_server(job, self._origin.url)

    def finish(self, recording: Recording) -> Recording:
        """Stops the server, and returns the recording with the link's true conditions."""
        self._cleanup.close()
        recording = replace(recording, pings=())  # the pings measured loopback, and not the link
        return _with_run(recording, self._run, self._origin.link_start_epoch_s)


class PacketStage:
    """Runs a server at the far end of a link that delays, queues and drops real packets."""

    def __init__(self, folder: Path, run: LabRun) -> None:
        self._testbed = Testbed(folder, run.link)
        self._run = replace(run, shaping="netem") if self._testbed.uses_netem else run

    def point_at_server(self, job: Job) -> Job:
        """Returns the job with the address of this stage's server."""
        return _with_server(job, SERVER_URL)

    def finish(self, recording: Recording) -> Recording:
        """Takes the link down, and returns the recording with the link's true conditions.

        The recording is marked invalid if the link broke down, or did not keep its timing.
        """
        link_start_epoch_s = None
        try:
            report = self._testbed.close()
            link_start_epoch_s = report.start_epoch_s
            _check_timing(report)
        except ProbeError as error:
            recording = replace(recording, fault=Fault("invalid", str(error)))
        return _with_run(recording, self._run, link_start_epoch_s)


def _with_server(job: Job, server_url: str) -> Job:
    url = server_url + urlsplit(job.plan.url).path
    return replace(job, plan=replace(job.plan, url=url), sealed=True)


def _with_run(recording: Recording, run: LabRun, link_start_epoch_s: float | None) -> Recording:
    link_start_s = None
    if link_start_epoch_s is not None:
        link_start_s = round(link_start_epoch_s - recording.started_at.timestamp(), 4)
    return replace(recording, lab=replace(run, link_start_s=link_start_s))


def _check_timing(report: RelayReport) -> None:
    if report.late_packets > _MAX_LATE_SHARE * report.packets:
        raise ProbeError(
            "the probe was short of CPU: the lab's link carried "
            f"{report.late_packets / report.packets:.0%} of the packets over {LATE_AFTER_S * 1000:g} ms late"
        )

"""Declares the hook through which the lab prepares a worker before it records.

A stage is the lab's video server and the impaired link to it. `collector.lab` implements these protocols, so
that the daemon need not import the lab.
"""

from typing import Protocol

from collector.recorder.job import Job
from storage.lab import LabRun
from storage.recording import Recording


class RunningStage(Protocol):
    """A server and a link that exist for one session."""

    def point_at_server(self, job: Job) -> Job:
        """Returns the job with the address of this stage's server."""

    def finish(self, recording: Recording) -> Recording:
        """Takes the stage down, and returns the recording with the link's true conditions."""


class PlannedStage(Protocol):
    """A stage that is yet to be set up. It is pickled on its way to the worker."""

    @property
    def run(self) -> LabRun:
        """Returns the conditions that the stage will have."""

    def start(self) -> RunningStage:
        """Sets the stage up. The worker calls this before it starts any thread."""

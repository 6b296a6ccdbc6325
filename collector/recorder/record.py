"""Plays one video in a fresh browser and returns the raw facts."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlsplit

from collector.derive.cleaning import clean_recording
from collector.errors import ProbeError
from collector.media.roles import Role, role_of
from collector.recorder.blank import blank_recording
from collector.recorder.browser.chromium import Browser, BrowserOptions, launch
from collector.recorder.browser.workspace import Workspace
from collector.recorder.capture.pinger import Pinger
from collector.recorder.job import Job
from collector.recorder.players.own_page import OwnPage, is_on_local_network
from collector.recorder.visit.tab import MisleadingUrlError, Tab
from collector.recorder.visit.watch import Progress
from storage.files.atomic import replace_file
from storage.recording import Fault, Recording

# The browser's cache and shared memory are files. Without room it fails in ways that look like the service's.
_LEAST_FREE_BEFORE_MB = 100
_LEAST_FREE_AFTER_MB = 5


def record(
    job: Job,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    on_watched: Callable[[], None] = lambda: None,
) -> Recording:
    """Returns the cleaned recording. A fault of the service or of the probe is part of it, not an error."""
    return clean_recording(_record(job, on_progress, on_watched), job.access.secrets)


def _record(job: Job, on_progress: Callable[[Progress], None], on_watched: Callable[[], None]) -> Recording:
    blank = blank_recording(job.plan)
    try:
        try:
            return _visit(job, role_of(job.plan.url), blank, on_progress, on_watched, check_url=True)
        except MisleadingUrlError as found:
            return _visit(job, found.role, blank, on_progress, on_watched, check_url=False)
    except (ProbeError, OSError) as error:
        return replace(blank, fault=Fault("invalid", str(error)))


def _visit(
    job: Job,
    role: Role,
    blank: Recording,
    on_progress: Callable[[Progress], None],
    on_watched: Callable[[], None],
    *,
    check_url: bool,
) -> Recording:
    plan, access = job.plan, job.access
    proxy = f"{access.proxy.scheme}://{access.proxy.netloc.rpartition('@')[2]}" if access.proxy else None
    local = role != "other" and not proxy and is_on_local_network(plan.url)
    only_host = urlsplit(plan.url).hostname if job.sealed else None
    size = (plan.display_width, plan.display_height)
    window = BrowserOptions(*size, job.headed, proxy, access.insecure, local, only_host)
    with contextlib.ExitStack() as stack:
        workspace = stack.enter_context(Workspace(job.scratch_prefix))
        if shortage := workspace.disk_shortage(_LEAST_FREE_BEFORE_MB):
            raise ProbeError(shortage)
        browser = stack.enter_context(launch(workspace, window))
        own_page = (
            None if role == "other" else OwnPage(plan.url, role, plan.player or _player_for(role, browser))
        )
        tab = Tab(browser, job, own_page, workspace.folder)
        pinger = Pinger(tab.clock.now)
        stack.callback(pinger.stop)
        fault = tab.play(pinger, on_progress, check_url=check_url)
        on_watched()
        pinger.stop()
        if shortage := workspace.disk_shortage(_LEAST_FREE_AFTER_MB):
            fault = Fault("invalid", shortage)
        recording = tab.facts(blank)
        if job.screenshot and (picture := tab.screenshot()):
            # The picture is not worth the measurement. The command says that it is missing.
            with contextlib.suppress(OSError):
                replace_file(job.screenshot, picture)
    return replace(recording, fault=fault, pings=pinger.finish())


def _player_for(role: Role, browser: Browser) -> str:
    if role == "dash":
        return "dashjs"
    return "hlsjs" if role == "hls" and not browser.can_play("application/vnd.apple.mpegurl") else "native"

"""Plays one video in a fresh browser and returns the raw facts."""

import contextlib
import uuid
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version

from collector.browser.chromium import Browser, Window, launch
from collector.browser.workspace import Workspace
from collector.capture.har import build_har
from collector.capture.pinger import Pinger
from collector.capture.redact import redact_text, redact_url
from collector.errors import ProbeError
from collector.job import Job
from collector.media.roles import Role, role_of
from collector.players.own_page import OwnPage, is_on_local_network
from collector.visit.tab import MisleadingUrlError, Tab
from collector.visit.watch import Progress
from storage.recording import Fault, Recording


def record(job: Job, on_progress: Callable[[Progress], None] = lambda progress: None) -> Recording:
    """A fault of the service or of the probe is part of the recording, not an exception."""
    now, plan = datetime.now(UTC), job.plan
    public = replace(plan, url=redact_url(plan.url), target=redact_text(plan.target))
    har = build_har(now, (), title=public.url, milestones_s={}, browser=None, ended_s=0)
    blank = Recording(uuid.uuid4().hex, now, public, version("qoelab"), har)
    try:
        try:
            return _visit(job, role_of(plan.url), blank, on_progress, check_url=True)
        except MisleadingUrlError as found:
            return _visit(job, found.role, blank, on_progress, check_url=False)
    except (ProbeError, OSError) as error:
        return replace(blank, fault=Fault("invalid", redact_text(str(error))))


def _visit(
    job: Job, role: Role, blank: Recording, on_progress: Callable[[Progress], None], *, check_url: bool
) -> Recording:
    plan, access = job.plan, job.access
    proxy = f"{access.proxy.scheme}://{access.proxy.netloc.rpartition('@')[2]}" if access.proxy else None
    local = role != "other" and not proxy and is_on_local_network(plan.url)
    window = Window(plan.display_width, plan.display_height, job.headed, proxy, access.insecure, local)
    with contextlib.ExitStack() as stack:
        workspace = stack.enter_context(Workspace())
        browser = stack.enter_context(launch(workspace, window))
        own_page = (
            None if role == "other" else OwnPage(plan.url, role, plan.player or _player_for(role, browser))
        )
        tab = Tab(browser, job, own_page, workspace.folder)
        pinger = Pinger(tab.clock.now)
        stack.callback(pinger.stop)
        fault = tab.play(pinger, on_progress, check_url=check_url)
        pinger.stop()
        recording = tab.facts(blank)
        if job.screenshot and (picture := tab.screenshot()):
            with contextlib.suppress(
                OSError
            ):  # not worth the measurement; the command says that it is missing
                job.screenshot.write_bytes(picture)
    return replace(recording, fault=fault, pings=pinger.finish())


def _player_for(role: Role, browser: Browser) -> str:
    if role == "dash":
        return "dashjs"
    return "hlsjs" if role == "hls" and not browser.can_play("application/vnd.apple.mpegurl") else "native"

"""The recording with which a measurement starts, and which stands for one that broke off."""

import uuid
from datetime import UTC, datetime
from importlib.metadata import version

from collector.recorder.capture.har import build_har
from storage.recording import Plan, Recording


def blank_recording(plan: Plan) -> Recording:
    """Its id is random, so probes need not agree on one."""
    now = datetime.now(UTC)
    har = build_har(now, (), title=plan.url, milestones_s={}, browser=None, ended_s=0)
    return Recording(uuid.uuid4().hex, now, plan, version("qoelab"), har)

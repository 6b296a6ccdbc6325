"""What the user gives beside a HAR: manifests, facts about the video, and how it was viewed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from collector.har_import.errors import HarError, reading
from collector.media.manifests.reader import manifest_text, read_manifest
from collector.recorder.plan import make_plan
from storage.imported import Hints
from storage.recording import Plan

_CODECS = ("h264", "h265", "vp8", "vp9", "av1")
_LIMITS = {
    "seconds": ("--seconds", 2, 86_400),
    "segment_s": ("--segment-seconds", 0.1, 60),
    "fps": ("--fps", 1, 240),
    "aspect": ("--aspect", 0.2, 5),
    "audio_kbps": ("--audio-kbps", 8, 1000),
}


@dataclass(frozen=True)
class ViewingOptions:
    """What is None stays as an earlier import had it, or else is as in `measure`."""

    display: str | None = None
    device: str | None = None
    target: str | None = None
    probe: str | None = None

    def applied(self, plan: Plan) -> Plan:
        return make_plan(
            plan.url,
            display=self.display or f"{plan.display_width}x{plan.display_height}",
            device=self.device or plan.device,
            target=self.target or plan.target,
            probe=self.probe or plan.probe,
        )


def checked_hints(hints: Hints, aspect: str | None = None) -> Hints:
    if aspect is not None:
        if not (sides := re.fullmatch(r"\s*([1-9]\d{0,4})\s*[:x/]\s*([1-9]\d{0,4})\s*", aspect)):
            raise HarError(f"--aspect must be like 16:9, not {aspect!r}")
        hints = replace(hints, aspect=int(sides[1]) / int(sides[2]))
    for name, (option, low, high) in _LIMITS.items():
        if (value := getattr(hints, name)) is not None and not low <= value <= high:
            raise HarError(f"{option} must be from {low:g} to {high:g}, not {value:g}")
    if hints.codec not in (None, *_CODECS):
        raise HarError(f"--codec must be one of {', '.join(_CODECS)}, not {hints.codec!r}")
    return hints


def load_manifests(files: Sequence[Path]) -> dict[Path, str]:
    """Their texts. They are checked at once, so that a bad one is not found after a long HAR."""
    texts = {}
    for file in files:
        with reading(file):
            texts[file] = manifest_text(file)
            read_manifest(texts[file])
    return texts

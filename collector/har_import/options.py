"""Checks what the user gives beside a HAR: manifest files, hints about the video, and how it was viewed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from collector.har_import.errors import HarError, errors_naming
from collector.media.manifests.reader import read_manifest, read_manifest_text
from collector.recorder.plan import make_plan
from storage.imported import Hints
from storage.recording import Plan

_CODECS = ("h264", "h265", "vp8", "vp9", "av1")
# For each numeric field of Hints: its option, and its lowest and highest value.
_HINT_LIMITS = {
    "seconds": ("--seconds", 2, 86_400),
    "segment_s": ("--segment-seconds", 0.1, 60),
    "fps": ("--fps", 1, 240),
    "aspect": ("--aspect", 0.2, 5),
    "audio_kbps": ("--audio-kbps", 8, 1000),
}


@dataclass(frozen=True)
class ViewingOptions:
    """How and where the video was watched, which a HAR does not tell.

    A field that is None keeps its value from an earlier import, or else has the default of `measure`.
    """

    display: str | None = None
    device: str | None = None
    target: str | None = None
    probe: str | None = None

    def apply_to(self, plan: Plan) -> Plan:
        """Returns a plan for the same URL, in which these options override those of `plan`."""
        return make_plan(
            plan.url,
            display=self.display or f"{plan.display_width}x{plan.display_height}",
            device=self.device or plan.device,
            target=self.target or plan.target,
            probe=self.probe or plan.probe,
        )


def check_hints(hints: Hints, aspect: str | None = None) -> Hints:
    """Returns the hints with `aspect`, such as "16:9", filled in. Raises a HarError for a bad hint."""
    if aspect is not None:
        hints = replace(hints, aspect=_parse_aspect(aspect))
    for name, (option, low, high) in _HINT_LIMITS.items():
        value = getattr(hints, name)
        if value is not None and not low <= value <= high:
            raise HarError(f"{option} must be from {low:g} to {high:g}, not {value:g}")
    if hints.codec is not None and hints.codec not in _CODECS:
        raise HarError(f"--codec must be one of {', '.join(_CODECS)}, not {hints.codec!r}")
    return hints


def load_manifests(files: Sequence[Path]) -> dict[Path, str]:
    """Returns the text of each manifest file.

    Each is parsed once now, so that a bad one is refused before a long HAR has been read.
    """
    texts = {}
    for file in files:
        with errors_naming(file):
            texts[file] = read_manifest_text(file)
            read_manifest(texts[file])  # only to raise if the manifest is invalid
    return texts


def _parse_aspect(text: str) -> float:
    sides = re.fullmatch(r"\s*([1-9]\d{0,4})\s*[:x/]\s*([1-9]\d{0,4})\s*", text)
    if not sides:
        raise HarError(f"--aspect must be like 16:9, not {text!r}")
    return int(sides[1]) / int(sides[2])

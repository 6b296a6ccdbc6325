"""The lab at work, and what its campaigns found."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from collector.lab.campaign.comparison import PairedComparison
from collector.lab.campaign.runner import run_trials, valid_sessions
from collector.lab.ladder import Ladder, cached_ladder, is_cached
from collector.lab.trial import LabTrial
from collector.lab.wire.testbed import obstacle
from qoelab.terminal import INTERRUPTED, err, fail, out, plain
from qoelab.views.listing import number, plain_table
from qoelab.views.progress import progress_bar
from scoring.p1203 import load_model
from storage.lab import Shaping
from storage.query.intervals import Estimate
from storage.query.times import duration_text
from storage.session import Session
from storage.store import Store

_COLUMNS = (
    ("MOS", "mos", 2),
    ("start-up, s", "startup_delay_s", 2),
    ("stalled, s", "stall_duration_s", 1),
    ("kbit/s", "video_bitrate_kbps", 0),
)


def choose_shaping(*, paced: bool) -> Shaping:
    if reason := None if paced else obstacle():
        message = f"There is no packet link here ({reason}). The server paces its replies instead: the rate "
        err.print(plain(f"{message}and the delay of a reply are imitated, and nothing else."), soft_wrap=True)
    return "paced" if paced or reason else "packets"


def encode_with_progress(ladder: Ladder) -> Path:
    if is_cached(ladder):
        return cached_ladder(ladder)
    with progress_bar(f"Encoding {ladder.content.name}, this once") as update:
        return cached_ladder(ladder, lambda share: update(share, ""))


def run_with_progress(
    store: Store, trials: Sequence[LabTrial], *, at_once: int = 1, for_s: float = float("inf")
) -> list[Session]:
    """All encoding comes first, since it would spoil a session that ran beside it."""
    model, have, sessions = load_model(), valid_sessions(store, trials), []
    for ladder in dict.fromkeys(trial.ladder for trial in trials if for_s and trial.run.trial not in have):
        encode_with_progress(ladder)
    steps = run_trials(store, trials, model, at_once=at_once, for_s=for_s)
    try:
        with progress_bar(trials[0].run.campaign or "Measuring") as update, contextlib.closing(steps):
            for step in steps:
                sessions.append(session := step.session)
                state = f"{step.done} of {step.total}, {duration_text(step.left_s)} left"
                update(step.done / step.total, state)
                if session.lab_campaign:
                    err.print(plain(f"{state}: {_line(session)}"), soft_wrap=True)
    except KeyboardInterrupt:
        fail(
            "interrupted; the sessions that had finished are kept, and the same command goes on", INTERRUPTED
        )
    return sessions


def _line(session: Session) -> str:
    link = f"{session.lab_link} {number(session.lab_kbps, 0, ' kbit/s')}"
    result = f"MOS {session.mos:.2f}" if session.mos else f"{session.status}: {session.failure_reason}"
    return f"{session.player}, {session.lab_content}, {link}: {result}"


def print_tally(counts: dict[str, Any]) -> None:
    out.print(
        f"{counts['valid']} of {counts['planned']} sessions are valid; {counts['failed']} of them failed."
    )
    if mos := counts["mos"]:
        out.print(f"MOS from {mos['least']:.2f} to {mos['greatest']:.2f}, median {mos['median']:.2f}.")
        out.print(
            "By rounded MOS: " + ", ".join(f"{name}: {count}" for name, count in counts["classes"].items())
        )


def print_comparison(result: PairedComparison) -> None:
    headings = [heading for heading, _, _ in _COLUMNS]
    means, pairs = (
        plain_table("", "sessions", "failed", *headings),
        plain_table("paired difference", "draws", *headings),
    )
    for variant in result.variants:
        means.add_row(
            plain(variant.name), str(variant.sessions), str(variant.failed), *_cells(variant.means, "")
        )
    for pair in result.pairs:
        pairs.add_row(
            plain(f"{pair.first} less {pair.second}"),
            str(pair.differences["mos"].sessions),
            *_cells(pair.differences, "+"),
        )
    draws = max(variant.means["mos"].sessions for variant in result.variants)
    note = (
        f"Under each figure is its 95% interval. The means are over the {draws} draws that all scored on.\n"
    )
    out.print(means, "", pairs, note, sep="\n")
    for pair in result.pairs:
        out.print(plain(f"{pair.first} against {pair.second}: {pair.verdict}."), soft_wrap=True)


def _cells(estimates: dict[str, Estimate], sign: str) -> list[str]:
    cells = []
    for _, name, decimals in _COLUMNS:
        found, form = estimates[name], f"{sign}.{decimals}f"
        interval = "" if found.low is None else f"\n{found.low:{form}} to {found.high:{form}}"
        cells.append("-" if found.value is None else f"{found.value:{form}}{interval}")
    return cells

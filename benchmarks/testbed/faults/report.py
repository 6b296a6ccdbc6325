"""Writes the results of the fault matrix as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.testbed.faults.cell import CellOutcome, MatrixCell
from benchmarks.testbed.faults.judge import CellVerdict, MissKind

_LEGEND = (
    "Each cell has the session's status, the seconds stalled according to the pixels, "
    "and the session's error in seconds. Misses are bold."
)


@dataclass(frozen=True)
class CellResult:
    """Holds a judged cell. `outcome` is None where the cell crashed."""

    cell: MatrixCell
    outcome: CellOutcome | None
    verdict: CellVerdict


def cell_text(result: CellResult) -> str:
    """Sums a cell up in a few characters, such as `ok 2.10 +0.02`."""
    verdict = result.verdict
    if result.outcome is None:
        text = "no result"
    elif verdict.true_stall_s is None:
        text = f"{result.outcome.session.status}, no start"
    elif verdict.stall_errors_s:
        text = f"{result.outcome.session.status} {verdict.true_stall_s:.2f} {verdict.total_error_s:+.2f}"
    else:
        text = result.outcome.session.status
    return f"**{text}**" if verdict.misses else text


def report(results: Sequence[CellResult]) -> str:
    """Returns the table of players by faults, the counts, and the details of each miss."""
    parts = [_table(results), [_LEGEND], _summary(results), _details(results)]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _table(results: Sequence[CellResult]) -> list[str]:
    texts = {result.cell: cell_text(result) for result in results}
    players = dict.fromkeys(cell.player for cell in texts)
    faults = dict.fromkeys(cell.fault for cell in texts)
    rows = [["player", *faults], ["---"] * (len(faults) + 1)]
    rows += [[player, *(texts[MatrixCell(player, fault)] for fault in faults)] for player in players]
    return [f"| {' | '.join(row)} |" for row in rows]


def _summary(results: Sequence[CellResult]) -> list[str]:
    verdicts = [result.verdict for result in results]
    scales = [result.outcome.truth.picture_scale for result in results if result.outcome]
    counts = {
        "cells": len(results),
        "never started": scales.count(None),
        "stalled": sum(bool(verdict.true_stall_s) for verdict in verdicts),
        "played in full screen": scales.count(1.0),
    }
    for kind in MissKind:
        counts[kind.value] = sum(any(miss.kind is kind for miss in verdict.misses) for verdict in verdicts)
    lines = [f"- {name}: {count}" for name, count in counts.items()]
    if errors_s := [error_s for verdict in verdicts for error_s in verdict.stall_errors_s]:
        total_s = max((verdict.total_error_s for verdict in verdicts), key=abs)
        lines.append(f"- largest error in one of the {len(errors_s)} stalls: {max(errors_s, key=abs):+.2f} s")
        lines.append(f"- largest error in a session's total: {total_s:+.2f} s")
    return lines


def _details(results: Sequence[CellResult]) -> list[str]:
    lines = []
    for result in results:
        if not result.verdict.misses:
            continue
        lines.append(f"- **{result.cell.name}**")
        lines += [f"  - {miss.kind.value}: {miss.detail}" for miss in result.verdict.misses]
        if result.outcome:
            lines.append(f"  - failure_reason: {result.outcome.session.failure_reason or 'none'}")
            lines.append(f"  - the film lagged by at most {result.outcome.truth.film_lag_s:.2f} s")
    return ["Misses:", "", *lines] if lines else []

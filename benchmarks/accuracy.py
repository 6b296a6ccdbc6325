"""Measures the collector's errors against ground truth, which comes from filming the browser.

    python -m benchmarks.accuracy [--runs N] [NAME...]

The baseline is a naive listener that counts stalls from the video element's events.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from benchmarks.testbed.cases import CASES, Case
from benchmarks.testbed.trial import TrialErrors, run_trial


def _worst(errors: Iterable[float]) -> float:
    return max(errors, key=abs)


def _naive_cell(runs: list[TrialErrors]) -> str:
    errors_s = [run.naive_stall_s for run in runs if run.naive_stall_s is not None]
    if not errors_s:
        return "cannot listen"
    text = f"{_worst(errors_s):+.2f}"
    if any(run.naive_false_stalls for run in runs):
        text += ", a false stall"
    return text


def _print_row(case: Case, runs: list[TrialErrors], misses: list[str]) -> None:
    cells = [case.name, f"{_worst(run.startup_s for run in runs):+.2f}"]
    if case.stall_at_s or case.link:
        cells.append(f"{_worst(run.stall_s for run in runs):+.2f}")
        cells.append(f"{_worst(run.position_s for run in runs):+.2f}")
    else:
        cells += ["no stall", ""]
    cells += [f"{_worst(run.bitrate_pct for run in runs):+.1f}", _naive_cell(runs), "; ".join(misses)]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> int:
    """Prints a row for each chosen case, and returns 1 if any was outside its tolerance."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the cases whose name holds one of these")
    parser.add_argument("--runs", type=int, default=1, help="each figure is the worst of this many")
    arguments = parser.parse_args()
    print("| case | start-up, s | stall, s | position, s | bitrate, % | naive stall, s | missed |")
    print("|---|---|---|---|---|---|---|")
    missed = False
    for case in CASES:
        if arguments.names and not any(name in case.name for name in arguments.names):
            continue
        runs = []
        for _ in range(arguments.runs):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(run_trial(case, Path(folder)))
        misses = [miss for run in runs for miss in run.misses(case)]
        missed |= bool(misses)
        _print_row(case, runs, misses)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

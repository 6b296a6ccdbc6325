"""Prints the collector's errors against ground truth: python -m benchmarks.accuracy [--runs N] [NAME...]"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.testbed.cases import CASES
from benchmarks.testbed.trial import Errors, run_trial


def _naive(runs: list[Errors]) -> str:
    errors_s = [errors.naive_stall_s for errors in runs if errors.naive_stall_s is not None]
    if not errors_s:
        return "cannot listen"
    return f"{max(errors_s, key=abs):+.2f}" + ", a false stall" * any(
        errors.naive_false_stalls for errors in runs
    )


def main() -> int:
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
        startup, stall, position, bitrate = (
            max((getattr(errors, name) for errors in runs), key=abs)
            for name in ("startup_s", "stall_s", "position_s", "bitrate_pct")
        )
        misses = "; ".join(miss for errors in runs for miss in errors.misses(case))
        missed |= bool(misses)
        stalled = f"{stall:+.2f} | {position:+.2f}" if case.stall_at_s or case.link else "no stall | "
        cells = [case.name, f"{startup:+.2f}", stalled, f"{bitrate:+.1f}", _naive(runs), misses]
        print(f"| {' | '.join(cells)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

"""Checks qoelab on stock players whose streams break: python -m benchmarks.faults

The truth comes from the server's log and from the pixels. The results go to stdout as Markdown, the
progress goes to stderr, and the exit status is 1 if any cell is a miss.
"""

import argparse
import sys
import time

from benchmarks.testbed.faults.cell import MatrixCell, measure, replay, save
from benchmarks.testbed.faults.judge import CellVerdict, Miss, MissKind, judge
from benchmarks.testbed.faults.origin import FAULTS
from benchmarks.testbed.faults.players import PLAYERS
from benchmarks.testbed.faults.report import CellResult, cell_text, report


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="faults:\n" + "\n".join(f"  {name:9}{meaning}" for name, meaning in FAULTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--players", nargs="+", choices=PLAYERS, default=list(PLAYERS))
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=list(FAULTS))
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--record", action="store_true", help="save each cell as a fixture for the tests")
    mode.add_argument("--replay", action="store_true", help="judge the saved fixtures, with no browser")
    return parser.parse_args()


def _run_cell(cell: MatrixCell, arguments: argparse.Namespace) -> CellResult:
    try:
        outcome = replay(cell) if arguments.replay else measure(cell)
        if arguments.record:
            save(cell, outcome)
        return CellResult(cell, outcome, judge(cell.fault, outcome.session, outcome.truth))
    except Exception as error:  # One cell's crash must not cost the rest of a long run.
        crash = Miss(MissKind.NOT_JUDGED, " ".join(f"{type(error).__name__}: {error}".split()))
        return CellResult(cell, None, CellVerdict((crash,)))


def main() -> int:
    """Runs the chosen cells, prints the report, and returns the exit status."""
    arguments = _parse_arguments()
    cells = [MatrixCell(player, fault) for player in arguments.players for fault in arguments.faults]
    results = []
    for number, cell in enumerate(cells, 1):
        began = time.monotonic()
        results.append(_run_cell(cell, arguments))
        progress = f"{cell.name}: {cell_text(results[-1])} ({time.monotonic() - began:.0f} s)"
        print(f"[{number}/{len(cells)}] {progress}", file=sys.stderr, flush=True)
    print(report(results))
    return int(any(result.verdict.misses for result in results))


if __name__ == "__main__":
    sys.exit(main())

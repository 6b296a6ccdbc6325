"""Compares the cause that qoelab gives for a poor session with the true one.

    python -m benchmarks.causes FOLDER [--first-draw N] [--without-recordings]

Each session has one staged fault; `benchmarks.testbed.causes.scenarios` lists them. The rules were written on
draws below 200, so the report starts above them. Recordings are kept in FOLDER, and those that it lacks are
played now, which takes a quarter of an hour on a quiet machine, and needs network namespaces.
"""

import argparse
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

from benchmarks.testbed.causes import staging
from benchmarks.testbed.causes.scenarios import CAUSES, LADDER, POOR_LADDERS, draw_scenario
from benchmarks.testbed.faults.players import page_files
from collector.derive.session import derive_session
from collector.lab.ladder import cached_ladder
from scoring.causes.diagnosis import diagnose_without_recording
from scoring.p1203.model import standin_model
from storage.codec import unpack
from storage.session import CauseKind, Session

SESSIONS_PER_CAUSE = 12
_FIRST_UNSEEN_DRAW = 201
_PARALLEL_SESSIONS = 3


def poor_sessions(folder: Path, cause: CauseKind, first_draw: int) -> Iterator[tuple[int, Session]]:
    """Yields the first poor sessions among every second draw. A fault that did no harm has no cause."""
    found = 0
    for draw in count(first_draw, 2):
        file = folder / f"{cause}-{draw}.json.gz"
        if not file.exists():
            subprocess.run([sys.executable, "-m", staging.__name__, cause, str(draw), file], check=True)
        session = derive_session(unpack(file.read_bytes()), standin_model())
        if session.cause:
            yield draw, session
            found += 1
        if found == SESSIONS_PER_CAUSE:
            return


def without_recording(session: Session) -> Session:
    """Returns the session as `relabel` diagnoses it once its recording has been dropped."""
    return diagnose_without_recording(replace(session, cause=None), standin_model())


def print_matrix(results: dict[CauseKind, list[tuple[int, Session]]]) -> None:
    """Prints a row for each true cause and a column for each reported one, and then every mistake."""
    counts = Counter((truth, session.cause) for truth, found in results.items() for _, session in found)
    kinds = [*CAUSES, "unknown"]
    print(f"| true cause | {' | '.join(f'`{kind}`' for kind in kinds)} | players |")
    print("|" + "---|" * (len(kinds) + 2))
    for truth, found in results.items():
        cells = [str(counts[truth, kind] or "") for kind in kinds]
        players = {draw_scenario(truth, draw).player for draw, _ in found}
        print(f"| `{truth}` | {' | '.join(cells)} | {len(players)} |")
    right = sum(counts[truth, truth] for truth in results)
    print(f"\n{right} of {counts.total()} are right ({right / counts.total():.1%})")
    for truth, found in results.items():
        for draw, session in found:
            if session.cause != truth:
                scenario = draw_scenario(truth, draw)
                print(f"{truth} {draw} ({scenario.variant}, {scenario.player}): {session.cause_evidence}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first-draw", type=int, default=_FIRST_UNSEEN_DRAW)
    parser.add_argument("--without-recordings", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    # Nothing can be fetched from behind the lab's link, and encoding would disturb the sessions.
    page_files()
    for ladder in (LADDER, *POOR_LADDERS.values()):
        cached_ladder(ladder)

    def play(cause: CauseKind) -> list[tuple[int, Session]]:
        return list(poor_sessions(arguments.folder, cause, arguments.first_draw))

    # The probe's faults take the CPU from every session, so they are staged alone.
    others: list[CauseKind] = [cause for cause in CAUSES if cause != "probe"]
    with ThreadPoolExecutor(_PARALLEL_SESSIONS) as pool:
        results = dict(zip(others, pool.map(play, others), strict=True))
    results["probe"] = play("probe")
    if arguments.without_recordings:
        for truth, found in results.items():
            results[truth] = [(draw, without_recording(session)) for draw, session in found]
    print_matrix(results)


if __name__ == "__main__":
    main()

"""Measures one cell of the fault matrix in a browser, saves it, and replays it without one."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks.testbed.faults.origin import faulty_origin
from benchmarks.testbed.faults.truth import Truth, establish_truth
from benchmarks.testbed.ground_truth import filming
from benchmarks.testbed.run import start_measuring, wait_for_session
from collector.derive.session import derive_session
from scoring.p1203.model import standin_model
from storage.codec import SESSION, unpack
from storage.session import Session
from storage.store import Store

FIXTURES = Path(__file__).parents[3] / "tests" / "collector" / "faults" / "recorded"
_WATCH_S = 8
_OPTIONS = ("--seconds", str(_WATCH_S), "--timeout", "6", "--display", "960x540", "--probe", "fault-matrix")
_TRUTH = TypeAdapter(Truth)


@dataclass(frozen=True)
class MatrixCell:
    """Names one cell: a key of `PLAYERS` and a key of `FAULTS`."""

    player: str
    fault: str

    @property
    def name(self) -> str:
        return f"{self.player}-{self.fault}"


@dataclass(frozen=True)
class CellOutcome:
    """Pairs what qoelab made of a cell with what happened in it. `recording` is packed as in the store."""

    session: Session
    recording: bytes
    truth: Truth


def measure(cell: MatrixCell) -> CellOutcome:
    """Runs `qoelab measure` on the cell's page while a second connection films the tab."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with faulty_origin(cell.player, cell.fault) as origin, filming(folder / "tmp") as film:
            session = SESSION.validate_python(
                wait_for_session(start_measuring(folder, origin.page_url, *_OPTIONS))
            )
        with Store(str(folder / "qoelab.db")) as store:
            recording = store.packed_recording(session.id)
    if recording is None:
        raise RuntimeError("the session was stored without its recording")
    if origin.blocked_urls:
        raise RuntimeError(f"the player tried to reach {', '.join(origin.blocked_urls)}")
    return CellOutcome(session, recording, establish_truth(origin, film, _WATCH_S))


def save(cell: MatrixCell, outcome: CellOutcome, folder: Path = FIXTURES) -> None:
    """Writes the cell's recording and truth as a pair of fixtures."""
    recording_file, truth_file = _fixture_files(cell, folder)
    folder.mkdir(exist_ok=True)
    recording_file.write_bytes(outcome.recording)
    truth_file.write_bytes(_TRUTH.dump_json(outcome.truth, indent=2) + b"\n")


def replay(cell: MatrixCell, folder: Path = FIXTURES) -> CellOutcome:
    """Derives the cell's session from its saved recording."""
    recording_file, truth_file = _fixture_files(cell, folder)
    if not (recording_file.is_file() and truth_file.is_file()):
        command = f"python -m benchmarks.faults --record --players {cell.player} --faults {cell.fault}"
        raise FileNotFoundError(f"{cell.name} has no fixture; make it with `{command}`")
    recording = recording_file.read_bytes()
    session = derive_session(unpack(recording), standin_model())
    return CellOutcome(session, recording, _TRUTH.validate_json(truth_file.read_bytes()))


def _fixture_files(cell: MatrixCell, folder: Path) -> tuple[Path, Path]:
    return folder / f"{cell.name}.recording.json.gz", folder / f"{cell.name}.truth.json"

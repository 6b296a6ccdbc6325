"""The full export: all that a store holds, as JSON Lines. docs/exporting.md gives the format."""

from typing import IO, Literal

from pydantic import BaseModel, ConfigDict

from storage.fleet.alerts import all_alerts
from storage.fleet.heartbeats import probe_states
from storage.fleet.records import Alert, Heartbeat
from storage.inspection import intact_recording
from storage.literature.entries import Entry, Paper, read_entries, read_papers
from storage.query.scan import whole_sessions
from storage.query.selection import EVERYTHING, Selection
from storage.session import Session
from storage.store import Store


class Line(BaseModel):
    """The first has `qoelab_export`, and the last `end`, which counts the lines before it.

    An unknown field is refused: it comes from a newer release, and importing would lose it.
    """

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64"
    )

    qoelab_export: Literal[1] | None = None
    session: Session | None = None
    recording: bytes | None = None
    probe: Heartbeat | None = None
    alert: Alert | None = None
    paper: Paper | None = None
    literature: Entry | None = None
    end: int | None = None


def export_full(store: Store, selection: Selection, output: IO[bytes]) -> int:
    """Writes the export, and returns the number of sessions. A damaged row is left out, with a warning.

    Heartbeats, alerts and the literature come along where no filter is set.
    """
    lines = count = 0

    def write(line: Line) -> None:
        nonlocal lines
        output.write(line.model_dump_json(include=line.model_fields_set).encode() + b"\n")
        lines += 1

    write(Line(qoelab_export=1))
    for session in whole_sessions(store, selection):
        write(Line(session=session, recording=intact_recording(store, session.id)))
        count += 1
    if selection == EVERYTHING:
        for state in probe_states(store):
            write(Line(probe=state.beat))
        for alert in all_alerts(store):
            write(Line(alert=alert))
        entries = read_entries(store)  # first, so that none lacks its paper
        for paper in read_papers(store):
            write(Line(paper=paper))
        for entry in entries.values():
            write(Line(literature=entry))
    write(Line(end=lines))
    return count

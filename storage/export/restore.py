"""Takes a JSON Lines export into a store. What the store already has stays as it is."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

from pydantic import ValidationError

from storage.codec import check_importable
from storage.errors import InputError, RecordError
from storage.export.files import format_by_name
from storage.export.full import ExportLine
from storage.files.json_size import check_values, count_values
from storage.files.lines import filled_lines
from storage.files.reading import explained, open_text
from storage.files.validation import first_fault
from storage.literature.entries import add_entry, add_paper
from storage.plausibility import impossible_value
from storage.schema import alerts, probes
from storage.session import SAMPLE, Session
from storage.store import Store

MAX_LINE_CHARACTERS = 60_000_000
MAX_LINE_VALUES = 2_000_000
_BATCH = 200
_BATCH_BYTES = 20_000_000


@dataclass
class Restored:
    sessions: int = 0
    added: int = 0
    without_recording: int = 0


def is_export(file: Path) -> bool:
    return format_by_name(file) in ("jsonl", "csv", "parquet")


def restore(file: Path, address: str) -> Restored:
    """Up to a faulty line, all is imported, and importing the mended file adds the rest."""
    if format_by_name(file) != "jsonl":
        raise InputError(
            f"{file}: a table lacks its sessions' segments and recordings, so it cannot be imported; "
            "use `qoelab export --full FILE.jsonl`"
        )
    lines, result = read_lines(file), Restored()
    first = next(lines)  # a file that is no export makes no store
    with Store(address, create=True) as store:
        batch: list[tuple[Session, bytes | None]] = []
        try:
            for line in chain([first], lines):
                if line.session:
                    batch.append((line.session, line.recording))
                    result.sessions += 1
                    result.without_recording += line.recording is None
                if len(batch) >= _BATCH or sum(len(data or b"") for _, data in batch) > _BATCH_BYTES:
                    result.added += store.add_missing(batch)
                    batch.clear()
                _add_fleet_record(store, line)
                if line.paper:
                    add_paper(store, line.paper)
                if line.literature:
                    add_entry(store, line.literature)
        except InputError as error:
            result.added += store.add_missing(batch)
            raise InputError(f"{error}. The {result.sessions:,} sessions before that are stored") from error
        result.added += store.add_missing(batch)
    return result


def _add_fleet_record(store: Store, line: ExportLine) -> None:
    for table, record in ((probes, line.probe), (alerts, line.alert)):
        if record:
            # Its key refuses one that is there.
            with contextlib.suppress(RecordError), store.transaction(writes=True) as connection:
                connection.execute(table.insert(), asdict(record))


def read_lines(file: Path) -> Iterator[ExportLine]:
    """A full export's first and last lines show whether it is whole."""
    seen = 0
    since_header: int | None = None
    for number, text in _texts(file):
        where = f"{file}, line {number}"
        line = _parse(text, where)
        _check(line, where)
        if line.qoelab_export and since_header is None:
            since_header = 0
        elif line.qoelab_export or line.end not in (None, since_header):
            raise InputError(f"{file}: lines are missing or repeated before line {number}")
        if since_header is not None:
            since_header = None if line.end else since_header + 1
        seen += 1
        yield line
    if not seen:
        raise InputError(f"{file} is empty")
    if since_header is not None:
        raise InputError(f"{file} is cut short: it lacks its last line")


def read_sample(file: Path) -> list[Session]:
    """Marked as the sample's. The invalid sessions, which were repeated, are left out."""
    found = (line.session for line in read_lines(file))
    return [replace(each, probe=SAMPLE, origin=SAMPLE) for each in found if each and each.status != "invalid"]


def _texts(file: Path) -> Iterator[tuple[int, str]]:
    with explained(file), open_text(file, None, unpack=True) as source:
        yield from filled_lines(source, MAX_LINE_CHARACTERS)


def _check(line: ExportLine, where: str) -> None:
    """Refuses a line with an impossible value, or with a recording that is too large."""
    for record in (line.session, line.probe, line.alert):
        if record and (sentence := impossible_value(record)):
            raise InputError(f"{where}: {sentence}")
    if line.recording:
        try:
            check_importable(line.recording)
        except RecordError as error:
            raise InputError(f"{where}: {error}") from None


def _parse(text: str, where: str) -> ExportLine:
    with explained(where):
        check_values(count_values(text), MAX_LINE_VALUES)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not whole JSON") from error
    if not isinstance(document, dict) or not document.keys() & {"id", *ExportLine.model_fields}:
        raise InputError(f"{where} is not from `qoelab export`")
    if "id" in document and "segments" not in document:
        raise InputError(f"{where} is not a whole session, as `qoelab export` writes them")
    try:
        return ExportLine.model_validate_json(f'{{"session":{text}}}' if "id" in document else text)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        if field == "qoelab_export" or problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            raise InputError(
                f"{where}: {field} is unknown here, so a newer qoelab may have written it"
            ) from error
        raise InputError(f"{where}: {first_fault(error)}") from error

"""Writes sessions to a file: many as a table or a full export, or one as its HAR or its P.1203 input."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from qoelab.api.documents import session_document
from storage.errors import InputError
from storage.export.files import STDOUT, choose_format, open_output
from storage.export.full import export_full
from storage.export.tables import export_csv, export_json_lines, export_parquet
from storage.query.filters import check_thresholds_are_used
from storage.query.selection import Selection
from storage.store import Store

_TABLE_WRITERS = {"csv": export_csv, "parquet": export_parquet, "jsonl": export_json_lines}


@dataclass(frozen=True)
class ExportResult:
    """Says what was written. `document_session_id` is set only for one session's HAR or P.1203 input."""

    file_format: str
    sessions: int
    document_session_id: str | None = None


def export_sessions(
    address: str,
    selection: Selection,
    file: Path,
    *,
    file_format: str | None,
    id_prefix: str | None,
    full: bool,
    overwrite: bool,
) -> ExportResult:
    """Writes the selected sessions to a file, which is created only if the whole export succeeds.

    Args:
        address: The store.
        selection: The filters.
        file: The file, or - for standard output.
        file_format: One of csv, parquet, jsonl, har and p1203. By default the file's extension decides.
        id_prefix: The id of a single session to write, or its prefix. The formats har and p1203 need it.
        full: Whether to write all that the store holds, recordings included, for `qoelab import`.
        overwrite: Whether to replace a file that exists.
    """
    check_thresholds_are_used(selection)
    file_format = _choose_format(file, file_format, full=full, is_one_session=id_prefix is not None)
    with Store(address) as store, open_output(file, overwrite=overwrite, store_name=store.name) as output:
        if id_prefix is not None:
            session = store.session(id_prefix)
            if file_format not in _TABLE_WRITERS:
                output.write(json.dumps(session_document(store, session, file_format)).encode() + b"\n")
                return ExportResult(file_format, sessions=1, document_session_id=session.id)
            selection = replace(selection, id=session.id)
        if full:
            count = export_full(store, selection, output)
        else:
            count = _TABLE_WRITERS[file_format](store, store.hide_sample_by_default(selection), output)
    return ExportResult(file_format, count)


def _choose_format(file: Path, requested: str | None, *, full: bool, is_one_session: bool) -> str:
    if full and file == STDOUT and not requested:
        return "jsonl"
    file_format = choose_format(file, requested)
    if full and file_format != "jsonl":
        raise InputError("a full export is JSON Lines: name it FILE.jsonl or FILE.jsonl.gz")
    if file_format not in _TABLE_WRITERS and not is_one_session:
        raise InputError(
            f"{file} would hold one session: give --session ID, or use .jsonl, .csv or .parquet for many"
        )
    return file_format

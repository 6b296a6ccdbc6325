"""`qoelab export`: sessions as a file."""

from pathlib import Path
from typing import Annotated

import typer

from qoelab.damage import reporting_damage
from qoelab.filters import Filters, with_filters
from qoelab.options import DEFAULT_STORE, ForceOption, StoreOption
from qoelab.terminal import err, fail, plain


@with_filters
@reporting_damage()
def export(
    filters: Filters,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help=".csv, .parquet or .jsonl; with --session, .har or .json. Add .gz to compress; - is stdout.",
        ),
    ],
    full: Annotated[
        bool, typer.Option("--full", help="All that the store holds, as .jsonl, for `qoelab import`.")
    ] = False,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this one, or its HAR or P.1203 input.")
    ] = None,
    form: Annotated[
        str | None,
        typer.Option("--format", help="csv, parquet, jsonl, har or p1203; by default by the name."),
    ] = None,
    force: ForceOption = False,
    db: StoreOption = DEFAULT_STORE,
) -> None:
    """Write sessions as CSV, Parquet or JSON Lines, or one session's HAR or P.1203 input."""
    import json
    import signal
    import sys
    from dataclasses import replace

    from qoelab.error_handling import reported
    from scoring.label import p1203_input
    from storage.export import tables
    from storage.export.files import STDOUT, choose_format, writing
    from storage.export.full import export_full
    from storage.query.selection import make_selection
    from storage.store import Store

    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the half-written file is removed
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    writers = {"csv": tables.export_csv, "parquet": tables.export_parquet, "jsonl": tables.export_json_lines}
    with reported():
        form = "jsonl" if full and file == STDOUT and not form else choose_format(file, form)
        if full and form != "jsonl":
            fail("a full export is JSON Lines: name it FILE.jsonl or FILE.jsonl.gz")
        if form not in writers and session is None:
            fail(
                f"{file} would hold one session: give --session ID, or use .jsonl, .csv or .parquet for many"
            )
        selection = make_selection(**filters)
        with Store(db) as store, writing(file, overwrite=force, store_name=store.name) as output:
            one = None if session is None else store.session(session)
            if one and form not in writers:
                if form == "p1203" and one.mos is None:
                    fail(f"this session has no P.1203 input: {one.unknown['mos']}")
                document = store.recording(one.id).har if form == "har" else p1203_input(one)
                output.write(json.dumps(document).encode() + b"\n")
                what = f"the {'HAR' if form == 'har' else 'P.1203 input'} of session {one.id}"
            else:
                selection = replace(selection, id=one.id if one else None)
                selection = selection if full else store.keeping_sample_apart(selection)
                count = (export_full if full else writers[form])(store, selection, output)
                what = f"{count:,} session{'s' * (count != 1)}"
    note = " It has no recordings; --full adds them." * (form == "jsonl" and not full)
    err.print(plain(f"Wrote {what} to {'stdout' if file == STDOUT else file}.{note}"), soft_wrap=True)

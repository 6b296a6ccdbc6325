"""Defines `qoelab report`, which writes one HTML file on a period."""

from pathlib import Path
from typing import Annotated

import typer

import qoelab
from qoelab.cli.damage import reporting_damage
from qoelab.cli.options.filters import with_filters
from qoelab.cli.options.general import DEFAULT_STORE, ForceOption, StoreOption
from qoelab.cli.terminal import print_note
from storage.export.files import STDOUT
from storage.query.filters import Filters


@with_filters
@reporting_damage()
def report(
    filters: Filters,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The HTML file to write, or - for standard output.")
    ] = Path("qoelab-report.html"),
    force: ForceOption = False,
    db: StoreOption = DEFAULT_STORE,
) -> None:
    """Writes the file, and prints its opening sentences on standard error."""
    lead = qoelab.report(out, db=db, force=force, **filters)
    print_note(lead)
    if out != STDOUT:
        print_note(f"Wrote {out}.")

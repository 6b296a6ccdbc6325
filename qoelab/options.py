"""Options that several commands share."""

from typing import Annotated

import typer

DEFAULT_STORE = "qoelab.db"

StoreOption = Annotated[
    str,
    typer.Option("--db", envvar="QOELAB_DB", metavar="PATH", help="The store: an SQLite file or its URL."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]

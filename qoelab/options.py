"""Options that several commands share."""

from typing import Annotated

import typer

DEFAULT_STORE = "qoelab.db"

StoreOption = Annotated[
    str,
    typer.Option(
        "--db",
        envvar="QOELAB_DB",
        metavar="STORE",
        help="An SQLite file, or postgresql://user@host/database.",
    ),
]
SecretOption = Annotated[
    list[str] | None,
    typer.Option("--secret", metavar="TEXT", help="A value that must not be stored. May be repeated."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace a file that exists.")]
PacedOption = Annotated[
    bool, typer.Option("--paced", help="Only pace the server's replies, as where there are no namespaces.")
]

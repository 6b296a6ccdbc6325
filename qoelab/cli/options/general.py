"""Defines the shared options that belong to no one subject."""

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
ListLimitOption = Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to list at most.")]

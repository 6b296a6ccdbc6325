"""Defines `qoelab delete`, which removes sessions permanently."""

import sys
from typing import Annotated

import typer

from qoelab.api import deletion
from qoelab.cli.options.filters import with_filters
from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.cli.terminal import FAILED, fail, print_json, print_lines
from qoelab.wording.values import plain
from storage.query.filters import Filters, make_selection


@with_filters
def delete(
    filters: Filters,
    session_ids: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ID]...", help="The ids of the sessions to delete. A prefix of an id is enough."
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete without asking for confirmation.")] = False,
    leftovers: Annotated[
        bool,
        typer.Option(
            "--leftovers", help="Remove the rows that remain of sessions that were deleted by hand, with SQL."
        ),
    ] = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Deletes the chosen sessions once the user agrees, and prints how many."""
    selection = make_selection(**filters)
    confirm = None if yes else _confirm
    deleted = deletion.delete(db, selection, session_ids or (), leftovers=leftovers, confirm=confirm)
    if json:
        print_json({"deleted": deleted.sessions or 0, "leftovers": deleted.leftovers or 0})
        return
    if deleted.sessions is not None:
        print_lines(f"Sessions deleted: {deleted.sessions:,}.")
    if deleted.leftovers is not None:
        print_lines(f"Sessions whose leftovers were removed: {deleted.leftovers:,}.")


def _confirm(question: str) -> None:
    # Typer's own prompt writes to stdout, which --json keeps for JSON.
    typer.echo(f"{plain(question)} [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        fail("nothing was deleted; --yes deletes without asking", FAILED)

"""`qoelab delete`: removes sessions for good."""

import sys
from typing import Annotated

import typer

from qoelab.filters import Filters, with_filters
from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import FAILED, fail, plain, print_json, say


@with_filters
def delete(
    filters: Filters,
    session_ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Sessions' ids, or their first characters.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    leftovers: Annotated[
        bool, typer.Option("--leftovers", help="Remove what is left of sessions that were deleted by hand.")
    ] = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Delete sessions, with their recordings and all else that belongs to them."""
    from qoelab.error_handling import reported
    from storage.deletion import choose_sessions, compact, delete_sessions, orphaned_ids
    from storage.query.selection import EVERYTHING, make_selection
    from storage.store import Store

    with reported():
        selection = make_selection(**filters)
        is_chosen = bool(session_ids) or selection != EVERYTHING
        if not (is_chosen or leftovers):
            fail("name the sessions to delete, by their ids or with filters such as --until 90d")
        with Store(db) as store:
            ids = choose_sessions(store, selection, session_ids or ()) if is_chosen else []
            if ids and not yes:
                _confirm(f"Delete {len(ids):,} of the {store.count():,} sessions in {store.name}?")
            deleted = delete_sessions(store, ids)
            orphans = orphaned_ids(store) if leftovers else []
            delete_sessions(store, orphans)
            if ids or leftovers:
                compact(store)
    if json:
        print_json({"deleted": deleted, "leftovers": len(orphans)})
        return
    if is_chosen:
        say(f"Sessions deleted: {deleted:,}.")
    if leftovers:
        say(f"Sessions whose leftovers were removed: {len(orphans):,}.")


def _confirm(question: str) -> None:
    # Typer's own prompt writes to stdout, which --json keeps for JSON.
    typer.echo(f"{plain(question)} [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        fail("nothing was deleted; --yes deletes without asking", FAILED)

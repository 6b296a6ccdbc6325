"""`qoelab sessions`: the newest sessions."""

from typing import Annotated

import typer

from qoelab.damage import reporting_damage
from qoelab.filters import Filters, with_filters
from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import err, print_json


@with_filters
@reporting_damage()
def sessions(
    filters: Filters,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to list at most.")] = 50,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """List stored sessions, the newest first."""
    from qoelab.error_handling import reported
    from qoelab.views.listing import print_sessions
    from storage.codec import session_json
    from storage.query.selection import make_selection
    from storage.schema import LISTS
    from storage.store import Store

    with reported():
        selection = make_selection(**filters)
        with Store(db) as store:
            found = store.latest(limit + 1, store.keeping_sample_apart(selection))
    if json:
        print_json([session_json(session, without=tuple(LISTS)) for session in found[:limit]])
    elif found:
        print_sessions(found[:limit])
    else:
        err.print("No session matches.")
    if len(found) > limit:
        err.print(f"These are the newest {limit}; --limit lists more.")

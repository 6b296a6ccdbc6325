"""`qoelab sessions`: the newest sessions."""

from typing import Annotated

import typer

from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import err, print_json


def sessions(
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to list at most.")] = 50,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """List stored sessions, the newest first."""
    from qoelab.mistakes import reported
    from qoelab.views.listing import print_sessions
    from storage.codec import session_json
    from storage.schema import LISTS
    from storage.store import Store

    with reported(), Store(db) as store:
        found, total = store.latest(limit), store.count()
    if json:
        print_json([session_json(session, without=tuple(LISTS)) for session in found])
    else:
        print_sessions(found)
    if total > len(found):
        err.print(f"These are the newest {len(found)} of {total:,}; --limit lists more.")

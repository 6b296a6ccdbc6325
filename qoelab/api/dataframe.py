"""Reads stored sessions into pandas. This is `qoelab.read_sessions`."""

from datetime import date, timedelta

import pandas as pd

from qoelab.api.arguments import File, OneOrMany, to_address
from qoelab.api.errors import converting_os_errors
from storage.query.frame import read_frame
from storage.query.selection import make_selection
from storage.store import Store


@converting_os_errors()
def read_sessions(
    db: File | None = None,
    *,
    since: str | date | timedelta | None = None,
    until: str | date | timedelta | None = None,
    target: OneOrMany = None,
    probe: OneOrMany = None,
    status: OneOrMany = None,
    tag: OneOrMany | dict[str, str] = None,
    origin: str | None = None,
    min_mos: float | None = None,
    max_mos: float | None = None,
) -> pd.DataFrame:
    """Returns the rows of the view `session_features` that match every filter, the oldest first.

    A filter with several values matches any of them. If the store has sessions of the user's own, the
    bundled sample is left out unless `probe` or `origin` is "sample".

    Args:
        db: The store. By default it is $QOELAB_DB, or else qoelab.db.
        since: The earliest start: a date, a time, or how long ago, such as "7d". The default zone is UTC.
        until: The end of the time range, in the same forms. A date includes its whole day.
        target: The names of what was measured.
        probe: The names of the hosts that measured.
        status: Any of "ok", "failed" and "invalid".
        tag: Tags of the probe, as "name=value" or as a dict.
        origin: One of "measured", "imported" and "sample".
        min_mos: The lowest score to include.
        max_mos: The highest score to include.

    Raises:
        InputError: A filter is wrong.
        StoreError: The store is not there, or cannot be read.

    Example:
        qoelab.read_sessions(since="7d", status="ok").groupby("target").mos.mean()
    """
    selection = make_selection(
        since=since,
        until=until,
        target=target,
        probe=probe,
        status=status,
        tag=tag,
        origin=origin,
        min_mos=min_mos,
        max_mos=max_mos,
    )
    with Store(to_address(db)) as store:
        return read_frame(store, store.hide_sample_by_default(selection))

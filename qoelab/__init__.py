"""The command line, and the calls that give Python the sessions and the models' answers."""

from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from qoelab.answers import allocate, open_lab, predict, train, translate

__all__ = ["allocate", "open_lab", "predict", "read_sessions", "train", "translate"]


def __getattr__(name: str) -> Any:
    """They load pandas, which most commands do without."""
    if name not in __all__:
        raise AttributeError(f"module 'qoelab' has no attribute {name!r}")
    from qoelab import answers

    return getattr(answers, name)


def read_sessions(
    db: str | Path | None = None,
    *,
    since: str | date | timedelta | None = None,
    until: str | date | timedelta | None = None,
    target: str | list[str] | None = None,
    probe: str | list[str] | None = None,
    status: str | list[str] | None = None,
    tag: str | list[str] | dict[str, str] | None = None,
    origin: str | None = None,
    min_mos: float | None = None,
    max_mos: float | None = None,
) -> "pd.DataFrame":
    """The view `session_features`, oldest first. The store and the filters are as on the command line."""
    from storage.address import default_address
    from storage.query.frame import read_frame
    from storage.query.selection import make_selection
    from storage.store import Store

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
    with Store(db or default_address()) as store:
        return read_frame(store, store.keeping_sample_apart(selection))

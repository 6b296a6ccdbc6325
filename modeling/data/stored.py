"""A data set from sessions: the store's, or the bundled sample's."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np
import pandas as pd
import sqlalchemy as sa

from modeling.augmentation.factors import CHUNK_S, factors_of_p1203
from modeling.data.dataset import LEAST_ROWS, Dataset
from modeling.data.table import Choices, from_table, labelled_rows
from storage.errors import InputError, NoStoreError
from storage.query.frame import frame_of, read_frame
from storage.query.selection import Selection
from storage.schema import LISTS, sessions
from storage.session import SAMPLE, Session
from storage.store import Store

MOST_SESSIONS = 200_000
_BATCH = 5000
_SCORED = Selection(statuses=("ok",), min_mos=1)

# Takes the name of a session's list and some of its columns, and gives them by the session's id.
_Listed = Callable[..., pd.DataFrame]


def from_store(address: str, choices: Choices, probes: Sequence[str] = ()) -> Dataset:
    try:
        store = Store(address)
    except NoStoreError:
        raise _too_few(f"there is no store at {address}, so 0 sessions", beside_others=False) from None
    with store:
        selection = store.keeping_sample_apart(replace(_SCORED, probes=tuple(probes)))
        table, _, notes = labelled_rows(read_frame(store, selection), choices.target)
        if len(table) < LEAST_ROWS:
            found = f"{store.name} has {len(table)} measured sessions with a MOS"
            raise _too_few(found + " from these probes" * bool(probes), beside_others=store.count() > 0)
        if len(table) > MOST_SESSIONS:
            table = table.tail(MOST_SESSIONS)
            notes += (f"These are the newest {MOST_SESSIONS:,} sessions.",)
        ids = table["id"].tolist()
        batches = (ids[at : at + _BATCH] for at in range(0, len(ids), _BATCH))
        listed = pd.concat(
            [_from_lists(partial(_stored, store, some), some, derived=True) for some in batches]
        )
        name = "the sample" if table["origin"].eq(SAMPLE).all() else store.name
    return _dataset(table, listed, name, choices, notes)


def from_sessions(found: Sequence[Session], name: str, choices: Choices) -> Dataset:
    """Without the derived features."""
    table, _, notes = labelled_rows(_scalars(found), choices.target)
    listed = _from_lists(partial(_held, found), table["id"].tolist(), derived=False)
    return _dataset(table, listed, name, choices, notes)


def factors_of_sessions(found: Sequence[Session]) -> pd.DataFrame:
    table = _scalars(found)
    return _factors(table, _from_lists(partial(_held, found), table["id"].tolist(), derived=False))


def _scalars(found: Sequence[Session]) -> pd.DataFrame:
    return frame_of(list(map(attrgetter(*sessions.columns.keys()), found)))


def _dataset(
    table: pd.DataFrame, listed: pd.DataFrame, name: str, choices: Choices, notes: tuple[str, ...]
) -> Dataset:
    data, factors = from_table(table, name, choices), _factors(table, listed)
    derived = listed.filter(like="net_").reset_index(drop=True)
    is_mos = data.label == "mos"
    notes += ("The labels are P.1203's, not viewers'. It computes them from the playback features.",) * is_mos
    return replace(
        data,
        derived=derived.loc[:, derived.nunique() > 1],
        factors=factors.fillna(factors.median()) if is_mos and factors.notna().any().all() else None,
        notes=notes + data.notes,
    )


def _factors(table: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    listed, table = listed.reset_index(drop=True), table.reset_index(drop=True)
    return factors_of_p1203(
        wait_s=(table["startup_delay_s"] + table["stall_duration_s"]) / table["played_s"] * CHUNK_S,
        quality=listed["quality"],
        quality_deviation=listed["quality_deviation"],
        bitrate_variation=listed["bitrate_variation"],
    )


def _too_few(found: str, *, beside_others: bool) -> InputError:
    then = ", and `--probe sample` learns from it" * beside_others
    return InputError(
        f"{found}; it takes {LEAST_ROWS}. `qoelab import --sample` loads the bundled sample{then}"
    )


def _stored(store: Store, ids: list[str], name: str, *columns: str) -> pd.DataFrame:
    table = LISTS[name]
    query = sa.select(*table.c["session_id", *columns]).where(table.c.session_id.in_(ids))
    with store.transaction() as connection:
        rows = connection.execute(query.order_by(*table.primary_key)).all()
    return pd.DataFrame(rows, columns=["id", *columns]).set_index("id").astype(float)


def _held(found: Sequence[Session], name: str, *columns: str) -> pd.DataFrame:
    rows = [(each.id, *(vars(item)[c] for c in columns)) for each in found for item in getattr(each, name)]
    return pd.DataFrame(rows, columns=["id", *columns]).set_index("id").astype(float)


def _from_lists(listed: _Listed, ids: list[str], *, derived: bool) -> pd.DataFrame:
    """The factors' ingredients and, where `derived`, what the network's side sees second by second."""
    quality = listed("seconds", "video_quality")["video_quality"].groupby("id")
    bitrate = listed("segments", "bitrate_kbps")["bitrate_kbps"].groupby("id")
    found = {
        "quality": quality.mean(),
        "quality_deviation": quality.std(),
        "bitrate_variation": bitrate.std() / bitrate.mean(),
    }
    if derived:
        pings = listed("pings", "rtt_ms", "idle").query("idle == 0")["rtt_ms"].groupby("id")
        found |= {"net_rtt_min_ms": pings.min(), "net_rtt_p90_ms": pings.quantile(0.9)}
        found |= _traffic(listed("rates", "media_bytes", "busy_s"))
    return pd.DataFrame(found).reindex(ids)


def _traffic(rates: pd.DataFrame) -> dict[str, pd.Series]:
    kilobits, busy_s = rates["media_bytes"] / 125, rates["busy_s"]
    second, from_end = rates.groupby("id").cumcount(), rates.groupby("id").cumcount(ascending=False)
    speed = (kilobits / busy_s).where(busy_s > 0.2).groupby("id")
    found = {f"net_speed_p{share}_kbps": speed.quantile(share / 100) for share in (10, 50, 90)}
    for start, end in ((0, 3), (3, 8), (8, 16), (16, np.inf)):
        within = second.between(start, end, inclusive="left")
        found[f"net_from_{start}s_kbps"] = kilobits.where(within).groupby("id").mean()
        found[f"net_from_{start}s_busy"] = busy_s.where(within).groupby("id").mean()
    return found | {
        "net_last_10s_kbps": kilobits.where(from_end < 10).groupby("id").mean(),
        "net_busy": busy_s.groupby("id").mean(),
        "net_starved_s": ((busy_s > 0.9) & (kilobits < 50)).groupby("id").sum(),
    }

"""Simulates a fleet of probes with planted incidents, and stores it. Nothing about it was measured.

Targets, probes and some pairs of an ISP and a target have normals of their own, and so does their noise,
which has heavy tails. Each ISP has an evening dip whose depth varies from day to day. Stalls and failures
occur in the background, and far more often on a few flaky probes and targets.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from benchmarks.testbed.generated import PROBES, TARGETS, generate_sessions
from storage.schema import LIST_TABLES, sessions
from storage.store import Store

_ISPS, _SITES, _HOSTS = 4, 25, 6
_HOUR_S, _DAY_S = 3600, 86_400
SCOPES = (
    ("target",),
    ("probe",),
    ("tag:isp",),
    ("tag:site",),
    ("media_host",),
    ("target", "probe"),
    ("target", "tag:isp"),
    ("target", "tag:site"),
    ("target", "media_host"),
    ("probe", "media_host"),
    ("tag:isp", "media_host"),
)
# For each kind of incident: the share of its sessions that suffer, and the range of their loss of MOS.
# Without a range, they fail.
KINDS = {
    "all fail": (1.0, None),
    "half fail": (0.5, None),
    "MOS falls by 1.5 to 2.5": (1.0, (1.5, 2.5)),
    "MOS falls by 0.7 to 1.2": (1.0, (0.7, 1.2)),
    "70% fall by 1 to 2": (0.7, (1.0, 2.0)),
}
MIN_SESSIONS = 6


@dataclass(frozen=True)
class Planted:
    """An incident that was put into a fleet. `rows` are the positions of the sessions that it covers."""

    common: dict[str, str]
    kind: str
    rows: np.ndarray[Any, Any]


def simulate_fleet(
    seed: int, days: float, *, interval_s: float = _HOUR_S, incidents: int = 0, quiet_days: float = 0
) -> tuple[pd.DataFrame, list[Planted]]:
    """Returns the sessions in the order of their `time_s`, and the incidents, which follow `quiet_days`.

    Each probe measures each target once in `interval_s`. An incident lasts from 20 minutes to 16 hours, and
    covers at least `MIN_SESSIONS`. Incidents may overlap in time, but share no session.
    """
    rng = np.random.default_rng(seed)
    table = _normal_sessions(rng, days, interval_s)
    planted: list[Planted] = []
    is_taken = np.zeros(len(table), bool)
    while len(planted) < incidents:
        scope, kind = SCOPES[rng.integers(len(SCOPES))], str(rng.choice(list(KINDS)))
        for _ in range(100):
            start_s = rng.uniform(quiet_days, days) * _DAY_S
            length_s = _HOUR_S * np.exp(rng.uniform(np.log(1 / 3), np.log(16)))
            during = table.iloc[slice(*table.time_s.searchsorted([start_s, start_s + length_s]))]
            if during.empty:
                continue
            common = {name: during[name].iloc[0] for name in scope}
            rows = during.index[(during[list(scope)] == pd.Series(common)).all(axis=1)].to_numpy()
            if len(rows) >= MIN_SESSIONS and not is_taken[rows].any():
                is_taken[rows] = True
                planted.append(Planted(common, kind, rows))
                _plant(rng, table, planted[-1])
                break
    table["mos"] = table.mos.clip(1, 4.9).mask(table.failed)
    return table, planted


def _normal_sessions(rng: np.random.Generator, days: float, interval_s: float) -> pd.DataFrame:
    pairs = TARGETS * PROBES
    count = round(days * _DAY_S / interval_s * pairs)
    number = np.arange(count)
    pair = rng.permutation(pairs)[number % pairs]
    target, probe = pair % TARGETS, pair // TARGETS
    time_s = number * interval_s / pairs
    isp = rng.integers(_ISPS, size=PROBES)[probe]
    # Each target is served by two hosts, one of which takes 70% of its sessions.
    hosts_of_target = np.array([rng.choice(_HOSTS, 2, replace=False) for _ in range(TARGETS)])
    host = hosts_of_target[target, (rng.random(count) < 0.3).astype(int)]

    mos = rng.uniform(3.7, 4.6, TARGETS)[target] - rng.exponential(0.15, PROBES)[probe]
    mos += rng.normal(0, 0.05, _HOSTS)[host] - 0.6 * (rng.random((_ISPS, TARGETS)) < 0.05)[isp, target]
    evening = np.exp(-0.5 * ((time_s % _DAY_S / _HOUR_S - 20.5) / 1.5) ** 2)
    depth = rng.uniform(0.1, 0.5, (_ISPS, 1)) * rng.uniform(0.7, 1.3, (_ISPS, int(days) + 1))
    mos -= evening * depth[isp, (time_s // _DAY_S).astype(int)]
    mos += rng.uniform(0.06, 0.2, PROBES)[probe] * rng.standard_t(4, count)

    flakiness = rng.lognormal(0, 0.7, PROBES)[probe] * rng.lognormal(0, 0.4, TARGETS)[target]
    stalled = rng.random(count) < np.minimum(0.02 * flakiness * (1 + evening), 0.3)
    mos -= stalled * (0.3 + rng.exponential(0.7, count))
    failed = rng.random(count) < np.minimum(0.008 * flakiness, 0.15)
    cause = np.where(stalled, rng.choice(["throughput", "loss", "server"], count), None)  # type: ignore[call-overload]
    cause[failed] = "no_answer"

    def named(pattern: str, codes: Any) -> Any:
        names = pd.Index([pattern.format(code) for code in range(codes.max() + 1)])
        return pd.Categorical.from_codes(codes, names)

    return pd.DataFrame(
        {
            "time_s": time_s,
            "target": named("target-{}", target),
            "probe": named("probe-{}", probe),
            "tag:isp": named("isp-{}", isp),
            "tag:site": named("site-{}", probe % _SITES),
            "media_host": named("cdn{}.example.com", host),
            "mos": mos,
            "stalled": stalled,
            "failed": failed,
            "cause": pd.Series(cause, dtype=object),
        }
    )


def _plant(rng: np.random.Generator, table: pd.DataFrame, incident: Planted) -> None:
    share, loss = KINDS[incident.kind]
    rows = incident.rows[rng.random(len(incident.rows)) < share]
    if loss is None:
        table.loc[rows, "failed"] = True
        table.loc[rows, "cause"] = "service"
    else:
        table.loc[rows, "mos"] -= rng.uniform(*loss) + rng.normal(0, 0.15, len(rows))
        table.loc[rows, "cause"] = "server" if "media_host" in incident.common else "throughput"


def store_fleet(store: Store, table: pd.DataFrame, start: datetime) -> None:
    """Adds a simulated fleet's sessions, in rows as wide as real ones, each with the share of its host."""
    usual = next(session for session in generate_sessions(20, start, 1) if session.status == "ok")
    rng = np.random.default_rng(0)
    for first in range(0, len(table), 50_000):
        batch = table.iloc[first : first + 50_000]
        rows = [_session_row(rng, start, *values) for values in batch.itertuples(index=False)]
        # The columns that are the same in all rows are written into the statement, which is far quicker.
        constants: dict[str, Any] = {
            column.name: sa.literal_column(repr(value))
            for column in sessions.columns
            if column.name not in rows[0]
            and isinstance(value := getattr(usual, column.name), str | float | int)
        }
        constants |= {name: sa.literal_column("'[]'") for name in ("mos_scope", "estimated")}
        constants["unknown"] = sa.literal_column("""'{"mos": "it is simulated, and failed"}'""")
        with store.transaction(writes=True, busy_s=600) as connection:
            connection.execute(sessions.insert().values(constants), rows)
            connection.execute(LIST_TABLES["hosts"].insert(), [_host_row(row) for row in rows])


def _session_row(rng: np.random.Generator, start: datetime, *values: Any) -> dict[str, Any]:
    time_s, target, probe, isp, site, host, mos, stalled, failed, cause = values
    stalled_s = rng.uniform(0.5, 8) if stalled else 0.0
    playback = {
        "mos": mos,
        "extended_mos": max(mos - 0.1, 1),
        "mos_model": "generated",
        "extended_mos_model": "generated",
        "startup_delay_s": rng.lognormal(0, 0.6),
        "played_s": 60 - stalled_s,
        "watched_s": 60.0,
        "stall_count": int(stalled),
        "stall_duration_s": stalled_s,
        "video_bitrate_kbps": 300 * mos**2,
        "video_height_px": 1080 if mos > 3.8 else 720 if mos > 3 else 360,
        "cache_status": "miss" if rng.random() < 0.1 else "hit",
    }
    return (dict.fromkeys(playback) if failed else playback) | {
        "id": rng.bytes(16).hex(),
        "started_at": start + timedelta(seconds=time_s),
        "target": target,
        "probe": probe,
        "tags": {"isp": isp, "site": site},
        "status": "failed" if failed else "ok",
        "failure_reason": "a segment returned HTTP 503" if failed else None,
        "error_count": int(failed),
        "player": "hls.js" if target < "target-5" else None,
        "media_host": host,
        "cause": cause,
        "cause_evidence": cause and "a simulated fault",
        "cause_host": cause and host,
    }


def _host_row(row: dict[str, Any]) -> dict[str, Any]:
    own = {name: row[name] or 0 for name in ("played_s", "error_count", "stall_count", "stall_duration_s")}
    return own | {
        "session_id": row["id"],
        "number": 0,
        "host": row["media_host"],
        "media_bytes": 20_000_000,
        "request_count": 15,
        "at_fault": row["cause_host"] is not None,
    }

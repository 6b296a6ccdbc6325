"""Plants incidents in simulated fleets, and counts those that are found and those that are made up.

    python -m benchmarks.incidents [FIRST_SEED [FLEETS]]

Each fleet has 20 targets on 100 probes, measured hourly for two weeks, and 20 incidents in its second week.
The method was developed on the seeds below 100. The baseline raises an incident for three sessions in a row
of one target on one probe that fail or score under 3, as a simple alert rule would.
"""

import sys
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from benchmarks.testbed.fleet import KINDS, MIN_SESSIONS, Planted, simulate_fleet
from storage.query.incidents.history import Array, Dimension, History
from storage.query.incidents.search import find_stretches

_DAYS, _QUIET_DAYS, _INCIDENTS = 14, 7, 20
_GROUPINGS = ["target", "probe", "media_host", "tag:isp", "tag:site"]
_SMALL = 2 * MIN_SESSIONS
# A report has what its sessions share, and the positions of those that were hit.
_Report = tuple[dict[str, list[str]], Array]


@dataclass
class Outcome:
    """Counts, for each kind and size of incident, those planted, noticed, and found with the right names.

    `false` reports lie mostly outside every incident. `extra` ones are further reports of a noticed one.
    """

    planted: Counter[str] = field(default_factory=Counter)
    noticed: Counter[str] = field(default_factory=Counter)
    right: Counter[str] = field(default_factory=Counter)
    false: int = 0
    extra: int = 0

    def add(self, planted: list[Planted], reports: list[_Report]) -> None:
        """Adds one fleet. A report belongs to the incident that covers at least half of its hits."""
        unmatched = set(range(len(reports)))
        for incident in planted:
            own = [n for n in unmatched if np.isin(reports[n][1], incident.rows).mean() >= 0.5]
            unmatched -= set(own)
            size = f"under {_SMALL} sessions" if len(incident.rows) < _SMALL else f"{_SMALL} or more"
            labels = ("all", incident.kind, size)
            self.planted.update(labels)
            if own:
                self.noticed.update(labels)
                self.extra += len(own) - 1
            if {name: [value] for name, value in incident.common.items()} in [reports[n][0] for n in own]:
                self.right.update(labels)
        self.false += len(unmatched)


def our_reports(table: pd.DataFrame) -> list[_Report]:
    """Runs the search of `qoelab incidents` on a fleet, without the detour through a store."""
    series = table.groupby(_GROUPINGS, observed=True, sort=False).ngroup().to_numpy()
    firsts = table.iloc[np.unique(series, return_index=True)[1]]
    dimensions = {
        name: Dimension(list(firsts[name].cat.categories), firsts[name].cat.codes.to_numpy(int))
        for name in _GROUPINGS
    }
    history = History(
        time_s=table.time_s.to_numpy(int),
        failed=table.failed.to_numpy(bool),
        mos=table.mos.to_numpy(np.float32),
        stalled_unscored=np.zeros(len(table), bool),
        series=series,
        series_count=len(firsts),
        dimensions=dimensions,
    )
    return [
        ({name: [dimensions[name].names[c] for c in codes] for name, codes in each.common.items()}, each.hits)
        for each in find_stretches(history)
    ]


def baseline_reports(table: pd.DataFrame) -> list[_Report]:
    """Returns each run of three or more bad sessions of one target on one probe."""
    table = table.sort_values(["target", "probe", "time_s"])
    is_bad = table.failed | (table.mos < 3)
    run = (~is_bad | (table.probe != table.probe.shift())).cumsum()[is_bad]
    run = run[run.map(run.value_counts()) >= 3]
    return [
        ({name: [table[name][rows[0]]] for name in ("target", "probe")}, rows.to_numpy())
        for rows in run.groupby(run).groups.values()
    ]


def main(first_seed: int = 1000, fleets: int = 20) -> None:
    """Prints a table of the shares found, and the false and extra reports."""
    ours, baseline = Outcome(), Outcome()
    for seed in range(first_seed, first_seed + fleets):
        table, planted = simulate_fleet(seed, _DAYS, incidents=_INCIDENTS, quiet_days=_QUIET_DAYS)
        ours.add(planted, our_reports(table))
        baseline.add(planted, baseline_reports(table))
    print("| simulated incidents | planted | noticed | with the right names | the baseline's two |")
    print("|---|---|---|---|---|")
    for label in ("all", *KINDS, f"under {_SMALL} sessions", f"{_SMALL} or more"):
        count = ours.planted[label]
        shares = [
            f"{n[label] / max(count, 1):.1%}" for each in (ours, baseline) for n in (each.noticed, each.right)
        ]
        print(f"| {label} | {count} | {shares[0]} | {shares[1]} | {shares[2]}, {shares[3]} |")
    for name, outcome in (("ours", ours), ("the baseline", baseline)):
        weekly = outcome.false / (fleets * _DAYS / 7)
        print(f"{name}: {weekly:.2f} false incidents a week, and {outcome.extra} extra reports of real ones")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

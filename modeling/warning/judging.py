"""How good a series of warnings was."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, precision_recall_curve

from modeling.arrays import Floats
from modeling.warning.examples import Seconds
from scoring.warning.model import HORIZON_S


def best_threshold(scores: Floats, trouble: NDArray[np.bool_]) -> float:
    """By F1."""
    precision, recall, thresholds = precision_recall_curve(trouble, scores)
    return float(thresholds[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])])


def judge_warnings(seconds: Seconds, scores: Floats, warned: NDArray[np.bool_]) -> dict[str, float | None]:
    """Precision and recall count seconds. A lead is from the first warning in the HORIZON_S before."""
    trouble = seconds.trouble
    leads = _leads(seconds, warned)
    calm = ~np.isin(seconds.session, seconds.session[trouble])
    figures = {
        "precision": _share(trouble[warned]),
        "recall": _share(warned[trouble]),
        "recall_of_stalls": _share(warned[seconds.next_stall_s <= HORIZON_S]),
        "recall_of_drops": _share(warned[seconds.next_drop_s <= HORIZON_S]),
        "pr_auc": average_precision_score(trouble, scores) if trouble.any() else None,
        "calm_sessions_warned": _share(pd.Series(warned[calm]).groupby(seconds.session[calm]).any()),
        "events_warned": _share(leads.notna()),
        "median_lead_s": leads.dropna().median() if leads.notna().any() else None,
    }
    return {name: None if value is None else round(float(value), 3) for name, value in figures.items()}


def _leads(seconds: Seconds, warned: NDArray[np.bool_]) -> pd.Series:
    """For each stall and drop; NaN where it came unwarned."""
    rows = pd.DataFrame({"session": seconds.session, "time_s": seconds.time_s})
    events = pd.concat(
        rows.assign(event_s=(seconds.time_s + ahead).round(3))[ahead <= HORIZON_S]
        for ahead in (seconds.next_stall_s, seconds.next_drop_s)
    )
    pairs = events[["session", "event_s"]].drop_duplicates().merge(rows[warned], "left", "session")
    lead_s = pairs["event_s"] - pairs["time_s"]
    return (
        lead_s.where(lead_s.between(0, HORIZON_S, "right"))
        .groupby([pairs["session"], pairs["event_s"]])
        .max()
    )


def _share(flags: Any) -> float | None:
    return float(flags.mean()) if len(flags) else None

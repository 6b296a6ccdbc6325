"""Measures how well warnings predicted stalls and drops in quality.

Both are called events. A warning is correct if an event follows within HORIZON_S seconds.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, precision_recall_curve

from modeling.arrays import Floats
from modeling.prediction.cards import WarningMetrics
from modeling.warning.examples import WarningExamples
from scoring.warning.model import HORIZON_S

_DECIMALS = 3


def best_f1_threshold(scores: Floats, labels: NDArray[np.bool_]) -> float:
    """Returns the threshold on the scores that gives the highest F1."""
    precision, recall, thresholds = precision_recall_curve(labels, scores)
    f1 = 2 * precision * recall / (precision + recall + 1e-12)
    return float(thresholds[np.argmax(f1[:-1])])  # the curve's last point has no threshold


def warning_metrics(examples: WarningExamples, scores: Floats, warned: NDArray[np.bool_]) -> WarningMetrics:
    """Evaluates a method from its score for each second, and from the seconds at which it warned."""
    labels = examples.has_event_ahead
    in_calm_session = ~np.isin(examples.session, examples.session[labels])
    calm_session_warned = pd.Series(warned[in_calm_session]).groupby(examples.session[in_calm_session]).any()
    leads_s = _lead_times_s(examples, warned)
    event_warned = leads_s.notna()
    return WarningMetrics(
        precision=_true_share(labels[warned]),
        recall=_true_share(warned[labels]),
        recall_of_stalls=_true_share(warned[examples.next_stall_s <= HORIZON_S]),
        recall_of_drops=_true_share(warned[examples.next_drop_s <= HORIZON_S]),
        pr_auc=_round(average_precision_score(labels, scores)) if labels.any() else None,
        calm_sessions_warned=_true_share(calm_session_warned.to_numpy()),
        events_warned=_true_share(event_warned.to_numpy()),
        median_lead_s=_round(leads_s.dropna().median()) if event_warned.any() else None,
    )


def _lead_times_s(examples: WarningExamples, warned: NDArray[np.bool_]) -> pd.Series:
    """Returns, for each event, the time since the first warning in the HORIZON_S before it, or NaN."""
    seconds = pd.DataFrame({"session": examples.session, "time_s": examples.time_s})
    seconds_before_events = pd.concat(
        seconds.assign(event_s=(examples.time_s + ahead_s).round(3))[ahead_s <= HORIZON_S]
        for ahead_s in (examples.next_stall_s, examples.next_drop_s)
    )
    events = seconds_before_events[["session", "event_s"]].drop_duplicates()
    pairs = events.merge(seconds[warned], how="left", on="session")  # each event with each warning
    lead_s = pairs["event_s"] - pairs["time_s"]
    timely_lead_s = lead_s.where(lead_s.between(0, HORIZON_S, inclusive="right"))
    return timely_lead_s.groupby([pairs["session"], pairs["event_s"]]).max()


def _true_share(flags: NDArray[np.bool_]) -> float | None:
    return _round(flags.mean()) if len(flags) else None


def _round(value: float) -> float:
    return round(float(value), _DECIMALS)

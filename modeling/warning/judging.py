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
    before = pd.DataFrame(
        {
            "session": seconds.session,
            "event_s": (seconds.time_s + seconds.next_s).round(3),
            "lead_s": np.where(warned, seconds.next_s, np.nan),
        }
    )[trouble]
    leads = before.groupby(["session", "event_s"])["lead_s"].max()
    figures = {
        "precision": _share(trouble[warned]),
        "recall": _share(warned[trouble]),
        "recall_of_stalls": _share(warned[seconds.next_stall_s <= HORIZON_S]),
        "recall_of_drops": _share(warned[seconds.next_drop_s <= HORIZON_S]),
        "pr_auc": average_precision_score(trouble, scores),
        "events_warned": _share(leads.notna()),
        "median_lead_s": leads.dropna().median() if leads.notna().any() else None,
    }
    return {name: None if value is None else round(float(value), 3) for name, value in figures.items()}


def _share(flags: Any) -> float | None:
    return float(flags.mean()) if len(flags) else None

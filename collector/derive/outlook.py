"""The early warning's figures. Its forecasts were made during the session, so they are recorded facts."""

from collector.derive.metrics import Metrics, Unknown, all_unknown
from scoring.warning.model import EARLY_S, warnings_of
from storage.recording import Predictions

_EARLY = ("early_mos", "early_mos_low", "early_mos_high")


def outlook_metrics(outlook: Predictions) -> Metrics:
    count = len(warnings_of(outlook.forecasts))
    metrics: Metrics = {
        "warning_model": outlook.model,
        "warning_count": count
        if outlook.forecasts
        else Unknown("no video played from a host that was pinged"),
    }
    if outlook.mos:
        return metrics | dict(zip(_EARLY, outlook.mos, strict=True))
    return metrics | all_unknown(_EARLY, f"it takes the first {EARLY_S} s of media and pings, with no ad")

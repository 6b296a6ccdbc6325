"""Which of a table's columns may be features."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from modeling.arrays import Floats

MOST_CATEGORIES = 30

# Each list is in the order of preference.
LABELS = ("mos", "score", "rating", "mean_opinion_score", "mos_score", "qoe")
SESSIONS = ("session_id", "session", "streaming_log", "pvs_id", "id")
CONTENTS = ("lab_content", "content", "content_id", "id_video", "video_id", "video", "target", "url")
VIEWERS = ("user_id", "id_user", "viewer_id", "viewer", "subject_id", "subject", "rater_id", "rater", "user")
TIMES = ("started_at", "timestamp", "datetime", "date", "time")
# The first paper's four, under its names and under ours.
NETWORK = (
    ("avg_bitrate", "delay_qos", "jitter", "packet_loss"),
    ("span_rate_kbps", "first_rtt_ms", "jitter_ms", "packet_loss_pct"),
)

_ON_THE_NETWORK = re.compile(
    r"net_.*|(.*_)?(rtt|jitter|packet_loss|throughput|span_rate|ttfb)(_.*)?|media_bytes|avg_bitrate|delay_qos"
)
_PICTURE = re.compile("vmaf|ssim|psnr")
_BY_NAME = {
    "an id": r"(.*_)?(id|uuid|guid|url|uri|path|filename|address)|id_.*|unnamed.*|index|idx|row|no|nr|test_no"
    r"|(user|session|video|viewer|subject)id|file|name|title|probe|tags|media_host|synthetic",
    "the lab's ground truth": r"lab_.*",
    "a viewer's own rating": r"qof_.*|(rater|subject|viewer|user|observer|participant|s|r)_?\d+",
    "a score, or computed from one": r"(.*_)?(d?mos|scores?|ratings?|opinions?|votes?|qoe|label|acr"
    r"|o_?(2[123]|3[45]|46))\d*(_.*)?|(coding|stalling)_quality|p_?1203.*|class|n|sd|std|stdev|se|ci(_?95)?",
    "about the measurement, not the viewing": "status|failure_reason|origin|estimated|unknown"
    "|cpu_load_pct|browser|recipe|ping_method",
}


def first_of(names: tuple[str, ...], table: pd.DataFrame) -> str | None:
    """The first of these columns that tells any rows apart."""
    return next((name for name in names if name in table and table[name].nunique() > 1), None)


def seen_by_the_network(name: str) -> bool:
    """Whether pings and counted bytes give it, with no help from the player."""
    return bool(_ON_THE_NETWORK.fullmatch(name))


def reasons_to_leave_out(table: pd.DataFrame, mos: Floats) -> dict[str, str]:
    reasons = {}
    for name in table:
        name = str(name)
        if reason := _by_name(name) or _by_values(table[name], mos):
            reasons[name] = reason
    return (
        dict.fromkeys(_parts_of_the_label(table, mos), "one of the scores that the label averages") | reasons
    )


def _by_name(name: str) -> str | None:
    if name in (*SESSIONS, *CONTENTS, *VIEWERS, *TIMES):
        return "an id or a time"
    if _PICTURE.search(name):  # as in vmaf_score
        return None
    return next((reason for reason, names in _BY_NAME.items() if re.fullmatch(names, name)), None)


def _by_values(column: pd.Series, mos: Floats) -> str | None:
    known = column.notna().to_numpy()
    values, distinct = column[known], column.nunique()
    if distinct < 2:
        return "constant" if distinct else "empty"
    if pd.api.types.is_numeric_dtype(values):
        if len(values) == len(column) and (np.diff(np.sort(values)) == 1).all():
            return "a row number"
    elif distinct > MOST_CATEGORIES:
        return f"text with over {MOST_CATEGORIES} values"
    return "computed from the label" if _follows(values, mos[known]) else None


def _follows(values: pd.Series, mos: Floats) -> bool:
    """Whether the label alone fixes it, as with a rounded, rescaled or binned copy."""
    if len(values) < 30 or np.ptp(mos) == 0:
        return False
    spans = pd.Series(mos).groupby(values.to_numpy()).agg(["min", "max", "size"])
    if pd.api.types.is_numeric_dtype(values):
        if len(spans) > 2 and abs(values.corr(pd.Series(mos, values.index), method="spearman")) > 0.999:
            return True
        orders = [spans, spans[::-1]]
    else:
        orders = [spans.sort_values(["min", "max"])]
    # A value that only the one worst session has proves nothing.
    return len(values) - spans["size"].max() >= 5 and any(
        (order["max"].to_numpy()[:-1] < order["min"].to_numpy()[1:]).all() for order in orders
    )


def _parts_of_the_label(table: pd.DataFrame, mos: Floats) -> list[str]:
    """Numbered columns whose mean is the label: a score for each chunk or each rater."""
    families = defaultdict(list)
    for name in table.select_dtypes("number").columns:
        families[re.sub(r"\d+", "#", name)].append(name)
    return [
        name
        for names in families.values()
        if len(names) > 1 and (table[names].mean(axis=1) - mos).abs().mean() < 0.1 * mos.std()
        for name in names
    ]

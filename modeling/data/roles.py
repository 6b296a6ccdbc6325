"""What a column's name says it is. Underscores make no difference to a role, so `UserID` is `user_id`."""

import re

import pandas as pd


def _names(words: str, *, each_with: tuple[str, ...] = ("",)) -> tuple[str, ...]:
    return tuple(word + ending for word in words.split() for ending in each_with)


_KEY = ("", "_id", "_name")
# Each list is in the order of preference.
LABELS = _names("mos score rating mean_opinion_score mos_score qoe")
SESSIONS = _names("session streaming_log pvs clip stimulus file", each_with=_KEY) + _names("id")
CONTENTS = _names("lab_content id_video") + _names("content video src target url", each_with=_KEY)
VIEWERS = _names("id_user msisdn imsi") + _names(
    "user viewer subject rater participant observer subscriber customer", each_with=_KEY
)
TIMES = _names("started_at created_at timestamp datetime date time")
# The first paper's four, under its names and under ours.
NETWORK = (
    ("avg_bitrate", "delay_qos", "jitter", "packet_loss"),
    ("span_rate_kbps", "first_rtt_ms", "jitter_ms", "packet_loss_pct"),
)
A_SCORE = "a score, or computed from one"

_WITH_A_ROLE = {name.replace("_", "") for name in (*SESSIONS, *CONTENTS, *VIEWERS, *TIMES)}
_ON_THE_NETWORK = re.compile(
    r"net_.*|(.*_)?(rtt|jitter|packet_loss|throughput|span_rate|ttfb)(_.*)?|media_bytes|avg_bitrate|delay_qos"
)
_PICTURE = re.compile("vmaf|ssim|psnr")
_BY_NAME = {
    "an id": r"(?!.*(valid|android|hybrid|grid|paid|rapid|centroid)$).*id|id_.*|unnamed.*|imei|cell|hrc"
    r"|(.*_)?(url|uri|path|filename|address)|index|idx|row|no|nr|test_no|name|title|probe|tags"
    r"|media_host|synthetic",
    "the lab's ground truth": r"lab_.*",
    "a viewer's own rating": r"qof_.*|(rater|subject|viewer|user|observer|participant|s|r)_?\d+",
    A_SCORE: r"(.*_)?(.*(?<!at)mos|.*scores?|.*(?<!ope)ratings?|opinions?|votes?|.*qoe|label|acr"
    r"|stars|ci|o_?(2[123]|3[45]|46))\d*(_.*)?|(coding|stalling)_quality|p_?1203.*|warning_(model|count)|class|n|sd|std|stdev|se"
    r"|satisfaction.*|mos(std|sd|ci|mean|pred).*",
    "about the measurement, not the viewing": "status|failure_reason|origin|estimated|unknown"
    "|cpu_load_pct|browser|recipe|ping_method",
}


def all_of(names: tuple[str, ...], table: pd.DataFrame) -> list[str]:
    """Those of these columns that tell any rows apart."""
    columns = {column.replace("_", ""): column for column in table.columns}
    found = (columns.get(name.replace("_", "")) for name in names)
    return [column for column in found if column and table[column].nunique() > 1]


def seen_by_the_network(name: str) -> bool:
    """Whether pings and counted bytes give it, with no help from the player."""
    return bool(_ON_THE_NETWORK.fullmatch(name))


def reason_in_name(name: str, label: str) -> str | None:
    """Why it is no feature."""
    if name.replace("_", "") in _WITH_A_ROLE:
        return "an id or a time"
    if f"_{label}_" in f"_{name}_":
        return A_SCORE
    if _PICTURE.search(name):  # as in vmaf_score
        return None
    return next((reason for reason, names in _BY_NAME.items() if re.fullmatch(names, name)), None)

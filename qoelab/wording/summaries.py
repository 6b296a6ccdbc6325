"""Words summaries: their metrics, their differences, and the notes that go with a table of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qoelab.wording.values import number
from storage.query.comparison import Verdict
from storage.query.good import GoodThresholds
from storage.query.grouping import TAG_PREFIX
from storage.query.summary import Summary


class MetricText(NamedTuple):
    """What a metric is called, and how its values are written."""

    name: str
    decimals: int
    unit: str = ""

    def value(self, value: float | None) -> str:
        return number(value, self.decimals, self.unit)

    def interval(self, low: float | None, high: float | None) -> str:
        """Returns a text such as "3.10 to 3.40", which is empty if there is no interval."""
        return "" if low is None else f"{number(low, self.decimals)} to {number(high, self.decimals)}"

    def difference(self, value: float | None) -> str:
        """Returns a signed value. Percentages differ by points."""
        unit = " points" if self.unit == "%" else self.unit
        return "-" if value is None else self._signed(value) + unit

    def difference_interval(self, low: float | None, high: float | None) -> str:
        return "" if low is None or high is None else f"{self._signed(low)} to {self._signed(high)}"

    def _signed(self, value: float) -> str:
        return f"{value:+z,.{self.decimals}f}".replace("-", "\N{MINUS SIGN}")


METRIC_TEXTS = {
    "good_pct": MetricText("good sessions", 1, "%"),
    "mos": MetricText("MOS", 2),
    "extended_mos": MetricText("extended MOS", 2),
    "failure_pct": MetricText("failed", 1, "%"),
    "startup_delay_s": MetricText("start-up", 2, " s"),
    "stall_count": MetricText("stalls a session", 2),
    "stalled_pct": MetricText("time stalled", 2, "%"),
    "video_bitrate_kbps": MetricText("video bitrate", 0, " kbit/s"),
    "error_count": MetricText("errors a session", 2),
    "live_latency_s": MetricText("live latency", 1, " s"),
}
VERDICT_TEXTS: dict[Verdict, str] = {
    "better": "better",
    "worse": "worse",
    "unclear": "no clear difference",
    "unknown": "too few sessions",
}
_GROUPING_NAMES = {"media_host": "host", "cache_status": "cache status", "hour": "hour of the day"}
# Which sessions have no value for a grouping.
_WITHOUT_VALUE = {
    "media_host": "the sessions in which no media arrived and no host is known to have failed",
    "cause": "the sessions in which nothing was wrong, and older ones until `qoelab relabel` finds theirs",
    "player": "the sessions that a site's own page played",
    "rendition": "the sessions that showed no picture",
    "cache_status": "the sessions whose replies did not say what the cache did",
}


def grouping_name(grouping: str) -> str:
    """Returns what a group is called, such as "host" for media_host and "isp" for tag:isp."""
    return _GROUPING_NAMES.get(grouping, grouping.removeprefix(TAG_PREFIX))


def good_definition(thresholds: GoodThresholds) -> str:
    """Returns a sentence that says what a good session is."""
    score = "a MOS" if thresholds.score == "mos" else "an extended MOS (or else a MOS)"
    return (
        f"A good session started within {thresholds.startup_s:g} s, never stalled or failed, "
        f"and reached {score} of {thresholds.mos:g}."
    )


def has_gaps_in_extended_mos(summaries: Sequence[Summary]) -> bool:
    """Returns whether some scored sessions have an extended MOS, and others have none."""
    extended = sum(summary.extended_mos.sessions for summary in summaries)
    return 0 < extended < sum(summary.mos.sessions for summary in summaries)


def data_notes(summaries: Sequence[Summary]) -> Iterator[str]:
    """Yields a sentence for each thing about the sessions that qualifies their figures."""
    if any(summary.unscored for summary in summaries):
        yield "Sessions without a score were judged by their start-up and stalls alone."
    if has_gaps_in_extended_mos(summaries):
        yield (
            "Some sessions have no extended MOS, so its mean covers fewer, and a good share by it mixes in "
            "the MOS; `qoelab relabel` adds it."
        )
    if any(summary.invalid for summary in summaries):
        yield "Invalid sessions were the probe's fault, and enter no figure."
    if any(summary.imported for summary in summaries):
        yield "These include estimates from imported HARs."
    models = sorted({model for summary in summaries for model in summary.mos_models})
    if len(models) > 1:
        names = ", ".join(models)
        yield f"The MOS mixes the scores of several models ({names}); `qoelab relabel` scores all with one."
    if len({model for summary in summaries for model in summary.extended_mos_models}) > 1:
        yield "The extended MOS mixes several versions of its model; `qoelab relabel` scores all with one."
    if any(summary.sample for summary in summaries):
        yield "These include the lab sample that ships with qoelab, which is no measurement of your network."


def group_notes(summaries: Sequence[Summary]) -> Iterator[str]:
    """Yields sentences on how hosts are counted, and on what each group called "(none)" holds."""
    for grouping in summaries[0].group if summaries else ():
        if grouping == "media_host":
            yield "A session counts under each of its hosts, but its trouble only against the one at fault."
        if any(summary.group[grouping] is None for summary in summaries):
            yield f"(none) holds {_WITHOUT_VALUE.get(grouping, 'the sessions whose probe lacked the tag')}."

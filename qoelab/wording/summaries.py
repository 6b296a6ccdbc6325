"""Words the notes that go with a table of summaries."""

from collections.abc import Iterator, Sequence

from storage.query.good import GoodThresholds
from storage.query.summary import Summary

# Which sessions have no value for a grouping.
_WITHOUT_VALUE = {
    "media_host": "the sessions in which no media arrived and no host is known to have failed",
    "cause": "the sessions in which nothing was wrong, and older ones until `qoelab relabel` finds theirs",
    "player": "the sessions that a site's own page played",
    "rendition": "the sessions that showed no picture",
    "cache_status": "the sessions whose replies did not say what the cache did",
}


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


def group_notes(summaries: Sequence[Summary]) -> Iterator[str]:
    """Yields sentences on how hosts are counted, and on what each group called "(none)" holds."""
    for grouping in summaries[0].group if summaries else ():
        if grouping == "media_host":
            yield "A session counts under each of its hosts, but its trouble only against the one at fault."
        if any(summary.group[grouping] is None for summary in summaries):
            yield f"(none) holds {_WITHOUT_VALUE.get(grouping, 'the sessions whose probe lacked the tag')}."

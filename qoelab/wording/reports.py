"""Words the opening of a report on a period."""

from collections.abc import Sequence

from qoelab.wording.summaries import METRIC_TEXTS
from qoelab.wording.values import counted
from storage.query.comparison import Change
from storage.query.incidents.listing import Incident

_COMPARISONS = {
    "better": "better than",
    "worse": "worse than",
    "unclear": "not clearly different from",
    "unknown": "too few to compare with",
}


def report_lead(change: Change, incidents: Sequence[Incident]) -> str:
    """Returns a few sentences on the good share, its change and the incidents."""
    good, good_before = change.summary.good_pct, change.baseline.good_pct
    if good.value is None:
        return "No valid session in this period matches."
    share = METRIC_TEXTS["good_pct"].value
    lead = f"{share(good.value)} of {counted(good.sessions, 'session')} "
    lead += "was good" if good.sessions == 1 else "were good"
    if good_before.value is None:
        lead += ". The period before has none to compare with."
    else:
        comparison = _COMPARISONS[change.differences["good_pct"].verdict]
        lead += f", which is {comparison} the {share(good_before.value)} of the period before."
    if not incidents:
        return f"{lead} No incident was found."
    hit = sum(incident.hit_in_period for incident in incidents)
    lead += f" {counted(len(incidents), 'incident')} hit {counted(hit, 'session')}"
    if ongoing := sum(incident.ongoing for incident in incidents):
        lead += f", and {ongoing} {'is' if ongoing == 1 else 'are'} still going on"
    return f"{lead}."

"""Words an incident's time and impact."""

from qoelab.wording.values import counted
from storage.query.incidents.listing import Incident


def incident_period(incident: Incident) -> str:
    """Returns a text such as "2026-03-02 18:00 to 23:40 UTC", in the zone of the incident's selection."""
    since, until = (time.astimezone(incident.selection.zone) for time in (incident.since, incident.until))
    start = f"{since:%Y-%m-%d %H:%M}"
    if incident.began_earlier:
        start += " or earlier"
    end = f"{until:%H:%M %Z}" if until.date() == since.date() else f"{until:%Y-%m-%d %H:%M %Z}"
    if incident.lasted_longer:
        end += " or later"
    return f"{start} to {end}, ongoing" if incident.ongoing else f"{start} to {end}"


def incident_impact(incident: Incident) -> str:
    """Returns a text such as "10 of 12 sessions hit, 4 failed, MOS 1.40 against a normal 4.30"."""
    parts = [f"{incident.hit:,} of {counted(incident.sessions, 'session')} hit"]
    if incident.failed:
        parts.append(f"{incident.failed:,} failed")
    if incident.mos is not None and incident.hit > incident.failed:
        normal = "" if incident.normal_mos is None else f" against a normal {incident.normal_mos:.2f}"
        parts.append(f"MOS {incident.mos:.2f}{normal}")
    return ", ".join(parts)

"""Prints incidents, each as a short paragraph."""

import shlex
from collections.abc import Sequence

from qoelab.cli.terminal import out
from qoelab.wording.incidents import incident_impact, incident_period
from qoelab.wording.values import plain, short_id
from storage.query.filters import filters_of
from storage.query.incidents.listing import Incident


def print_incidents(incidents: Sequence[Incident]) -> None:
    """Prints each incident's time, scope, impact and cause, and the commands that lead on from it."""
    for number, incident in enumerate(incidents):
        if number:
            out.print()
        out.print(plain(f"{incident_period(incident)}: {incident.description}"), style="bold", soft_wrap=True)
        cause = incident.cause or "none is stored"
        if incident.cause_evidence:
            cause += f", as in: {incident.cause_evidence}"
        lines = [incident_impact(incident), f"Commonest cause: {cause}"]
        if incident.example_session_id:
            lines.append(f"qoelab show {short_id(incident.example_session_id)}")
        lines.append(_listing_command(incident))
        for line in lines:
            out.print(f"  {plain(line)}", soft_wrap=True)


def _listing_command(incident: Incident) -> str:
    words = ["qoelab", "sessions"]
    for name, values in filters_of(incident.selection).items():
        if name != "status":
            for value in values if isinstance(values, list) else [values]:
                words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)

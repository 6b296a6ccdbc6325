"""Defines `qoelab relabel`, which recomputes sessions from their recordings and removes secrets.

An exact P.1203 score needs the standard's decision trees. Without them, a stand-in model approximates it.
"""

from dataclasses import asdict
from typing import Annotated

import typer

from qoelab.api.relabelling import RelabelReport, relabel_sessions
from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, SecretOption, StoreOption
from qoelab.cli.progress import progress_bar
from qoelab.cli.terminal import FAILED, print_json, print_lines, print_note
from qoelab.wording.keywords import with_flags_in_notes


def relabel(
    session_ids: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ID]...", help="The ids of the sessions to recompute. The default is all sessions."
        ),
    ] = None,
    secret: SecretOption = None,
    replace_exact: Annotated[
        bool,
        typer.Option(
            "--replace-exact",
            help="If P.1203's decision trees are not available, replace exact scores with those of the"
            " approximate stand-in model.",
        ),
    ] = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Relabels sessions, and prints what changed. It exits with 1 if any could not be relabelled."""
    report = relabel_sessions(
        db, session_ids or (), secrets=secret or (), replace_exact=replace_exact, track=progress_bar
    )
    for session_id, error in report.errors.items():
        print_note(f"qoelab: session {session_id} could not be relabelled: {error}")
    if json:
        print_json(with_flags_in_notes(asdict(report)))
    else:
        _print_report(report)
    if report.errors:
        raise typer.Exit(FAILED)


def _print_report(report: RelabelReport) -> None:
    print_lines(
        f"Relabelled {report.relabelled} with {report.mos_model}: {report.changed} changed, "
        f"the MOS by at most {report.largest_mos_change:.3f}."
    )
    if report.cleaned:
        print_lines(
            f"Cleaned {report.cleaned} of secrets, or of requests' details that measuring does not need."
        )
    if report.kept_exact:
        print_lines(
            f"Left {report.kept_exact} with their exact scores, because P.1203's trees are not at hand. "
            "Set QOELAB_P1203_FOREST, or give --replace-exact to score them with the stand-in."
        )

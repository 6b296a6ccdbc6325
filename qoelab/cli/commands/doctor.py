"""Defines `qoelab doctor`, which checks whether this machine can measure."""

from dataclasses import asdict

import typer

from collector.doctor import check_machine
from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.cli.terminal import FAILED, out, print_json, print_lines
from qoelab.wording.keywords import with_flags, with_flags_in_notes

_STYLES = {"ok": "green", "limited": "yellow", "broken": "red"}
_STATE_WIDTH = 8
_CHECK_WIDTH = 14


def doctor(db: StoreOption = DEFAULT_STORE, json: JsonOption = False) -> None:
    """Prints the outcome of each check and how to mend it. It exits with 1 if anything is broken."""
    findings = check_machine(db)
    if json:
        print_json(with_flags_in_notes([asdict(finding) for finding in findings]))
    else:
        for finding in findings:
            out.print(finding.state.ljust(_STATE_WIDTH), style=_STYLES[finding.state], end="")
            print_lines(finding.check.ljust(_CHECK_WIDTH) + with_flags(finding.detail))
            if finding.mend:
                print_lines(" " * (_STATE_WIDTH + _CHECK_WIDTH) + with_flags(finding.mend))
    if any(finding.state == "broken" for finding in findings):
        raise typer.Exit(FAILED)

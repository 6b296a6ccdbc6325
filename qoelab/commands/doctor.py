"""`qoelab doctor`: whether this machine can measure."""

import typer

from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import FAILED, out, plain, print_json

_STYLES = {"ok": "green", "limited": "yellow", "broken": "red"}


def doctor(db: StoreOption = DEFAULT_STORE, json: JsonOption = False) -> None:
    """Check the browser, driver, codecs, ICMP rights, store, spool and P.1203 trees."""
    from dataclasses import asdict

    from collector.doctor import check_machine
    from qoelab.error_handling import reported

    with reported():
        findings = check_machine(db)
    if json:
        print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            out.print(f"{finding.state:8}", style=_STYLES[finding.state], end="")
            out.print(f"{finding.check:14}{plain(finding.detail)}", soft_wrap=True)
            if finding.mend:
                out.print(f"{'':22}{finding.mend}", soft_wrap=True)
    if any(finding.state == "broken" for finding in findings):
        raise typer.Exit(FAILED)

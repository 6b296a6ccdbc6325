"""`qoelab show`: one session, and why it scored as it did."""

from typing import Annotated

import typer

from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import fail, out, print_json


def show(
    session_id: Annotated[str, typer.Argument(metavar="ID", help="A session's id, or its first characters.")],
    har: Annotated[bool, typer.Option("--har", help="Print the session's HAR instead.")] = False,
    p1203: Annotated[bool, typer.Option("--p1203", help="Print its P.1203 input instead.")] = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Show a session and explain its score."""
    from dataclasses import asdict

    from qoelab.error_handling import reported
    from qoelab.views.report import print_explanation, print_summary
    from scoring.label import explain_session, p1203_input
    from scoring.p1203 import load_model
    from storage.codec import session_json
    from storage.store import Store

    if har and p1203:
        fail("choose one of --har and --p1203")
    with reported(), Store(db) as store:
        session = store.session(session_id)
        if har:
            print_json(store.recording(session.id).har)
            return
        if p1203:
            if session.mos is None:
                fail(f"this session has no P.1203 input: {session.unknown['mos']}")
            print_json(p1203_input(session))
            return
        losses = explain_session(session, load_model())
    if json:
        print_json(session_json(session) | {"mos_losses": losses and asdict(losses)})
        return
    print_summary(session)
    print_explanation(session, losses)
    if session.mos is not None and losses is None:
        out.print(f"To see its losses, provide the trees of {session.mos_model}, or run `qoelab relabel`.")

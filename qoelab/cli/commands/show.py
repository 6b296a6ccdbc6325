"""Defines `qoelab show`, which shows one session and why it scored as it did."""

from dataclasses import asdict
from typing import Annotated

import typer

from qoelab.api.documents import session_document
from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.cli.terminal import fail, print_json
from qoelab.cli.views.explanation import print_explanation
from qoelab.cli.views.session import print_session
from scoring.label import explain_session
from scoring.p1203 import load_model
from storage.codec import session_json
from storage.store import Store


def show(
    session_id: Annotated[
        str, typer.Argument(metavar="ID", help="The id of the session to show. A prefix of the id is enough.")
    ],
    har: Annotated[
        bool, typer.Option("--har", help="Print only the session's HAR (its log of requests).")
    ] = False,
    p1203: Annotated[bool, typer.Option("--p1203", help="Print only the session's P.1203 input.")] = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Prints a session with the MOS that it lost to each impairment, or else its HAR or P.1203 input."""
    if har and p1203:
        fail("choose one of --har and --p1203")
    with Store(db) as store:
        session = store.session(session_id)
        if har or p1203:
            print_json(session_document(store, session, "har" if har else "p1203"))
            return
    losses = explain_session(session, load_model())
    if json:
        print_json(session_json(session) | {"mos_losses": asdict(losses) if losses else None})
    else:
        print_session(session)
        print_explanation(session, losses)

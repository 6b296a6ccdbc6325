"""`qoelab measure`: one session."""

from typing import Annotated

import typer

from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import FAILED, err, print_json


def measure(
    url: Annotated[
        str, typer.Argument(metavar="URL", help="A page with a video, a manifest or a media file.")
    ],
    seconds: Annotated[
        float, typer.Option(help="Wall time to watch from the first frame, stalls included.")
    ] = 60,
    timeout: Annotated[float, typer.Option(help="Seconds to wait for the first frame.")] = 30,
    display: Annotated[str, typer.Option(help="The viewport, and the display that is scored.")] = "1920x1080",
    player: Annotated[
        str | None, typer.Option(help="What plays a bare URL: native, hlsjs, dashjs or shaka.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="A name for what is measured; by default the URL.")
    ] = None,
    probe: Annotated[str | None, typer.Option(help="A name for this probe; by default the host's.")] = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Play a video in a real browser, score it with P.1203 and store it."""
    from collector.archive import archive, drain_spool
    from collector.derive.session import derive_session
    from collector.plan import make_plan
    from qoelab.mistakes import reported
    from qoelab.views.playback import record_with_progress
    from qoelab.views.report import print_summary
    from scoring.p1203 import load_model
    from storage.codec import session_json
    from storage.store import Store

    with reported():
        plan = make_plan(
            url,
            seconds=seconds,
            timeout_s=timeout,
            display=display,
            player=player,
            target=target,
            probe=probe,
        )
        model = load_model()
        with Store(db, create=True) as store:
            if waited := drain_spool(store, model):
                err.print(f"Sessions stored from the spool: {waited}")
            recording = record_with_progress(plan, "Measuring")
            session = derive_session(recording, model)
            try:
                archive(store, session, recording)
            finally:
                if json:
                    print_json(session_json(session))
                else:
                    print_summary(session)
    if session.status != "ok":
        raise typer.Exit(FAILED)

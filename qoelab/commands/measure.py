"""`qoelab measure`: one session."""

from pathlib import Path
from typing import Annotated, Any

import typer

from qoelab.options import DEFAULT_STORE, JsonOption, SecretOption, StoreOption
from qoelab.terminal import FAILED, err, print_json


def _journey(text: str, *flag: str, **more: Any) -> Any:
    return typer.Option(*flag, help=text, rich_help_panel="The way to the video", **more)


def _viewing(text: str, *flag: str, **more: Any) -> Any:
    return typer.Option(*flag, help=text, rich_help_panel="Viewing conditions", **more)


def measure(
    url: Annotated[
        str, typer.Argument(metavar="URL", help="A page with a video, a manifest or a media file.")
    ],
    seconds: Annotated[
        float, typer.Option(help="Wall time to watch from the first frame, stalls included.")
    ] = 60,
    timeout: Annotated[float, typer.Option(help="Seconds to wait for the first frame, or for a step.")] = 30,
    target: Annotated[
        str | None, typer.Option(help="A name for what is measured; by default the URL.")
    ] = None,
    probe: Annotated[str | None, typer.Option(help="A name for this probe; by default the host's.")] = None,
    warning_model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Warn of stalls early, with a model from `train --warning`."),
    ] = None,
    secret: SecretOption = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
    search: Annotated[str | None, _journey("Search the site for this title, and play the result.")] = None,
    recipe: Annotated[str | None, _journey("A recipe's name or file; by default chosen by the URL.")] = None,
    player: Annotated[
        str | None, _journey("For a bare URL: native, hlsjs, dashjs, shaka or videojs.")
    ] = None,
    screenshot: Annotated[Path | None, _journey("Save a PNG of the page as the session ends.")] = None,
    headed: Annotated[bool, _journey("Show the browser's window.", "--headed")] = False,
    device: Annotated[str, _viewing("pc or mobile.")] = "pc",
    display: Annotated[str, _viewing("The size of the viewer's screen.")] = "1920x1080",
    inline: Annotated[
        bool, _viewing("Leave the player in the page, and do not put it in full screen.", "--inline")
    ] = False,
    user_agent: Annotated[str | None, _viewing("The User-Agent to send.")] = None,
    header: Annotated[
        list[str] | None, _viewing("'Name: value', sent to the URL's host. May be repeated.")
    ] = None,
    header_host: Annotated[
        list[str] | None, _viewing("Another host that gets the headers, or *.domain.")
    ] = None,
    cookies: Annotated[Path | None, _viewing("A cookies.txt file.")] = None,
    proxy: Annotated[
        str | None, _viewing("As http://user:password@host:port.", envvar="QOELAB_PROXY")
    ] = None,
    insecure: Annotated[bool, _viewing("Accept any TLS certificate.", "--insecure")] = False,
) -> None:
    """Play a video in a real browser, score it with P.1203 and store it."""
    from collector.daemon.archive import NotStoredError, archive, drain_spool
    from collector.recorder.access import make_access
    from collector.recorder.job import Job
    from collector.recorder.plan import make_plan
    from collector.recorder.recipes.recipe import choose_recipe
    from qoelab.error_handling import reported
    from qoelab.views.playback import record_with_progress
    from qoelab.views.report import print_summary
    from scoring.learned.files import read_model
    from scoring.p1203 import load_model
    from scoring.warning.model import WarningModel
    from storage.codec import session_json
    from storage.session import Session
    from storage.store import Store

    def show(session: Session) -> None:
        if json:
            print_json(session_json(session))
        else:
            print_summary(session)

    with reported():
        plan = make_plan(
            url,
            seconds=seconds,
            timeout_s=timeout,
            display=display,
            device=device,
            player=player,
            user_agent=user_agent,
            search=search,
            target=target,
            probe=probe,
            inline=inline,
        )
        access = make_access(
            header or (), header_host or (), cookies, proxy, insecure=insecure, secrets=secret or ()
        )
        lookout = read_model(warning_model, WarningModel) if warning_model else None
        job = Job(plan, choose_recipe(plan.url, recipe), access, headed, screenshot, warning_model=lookout)
        model = load_model()
        with Store(db, create=True) as store:
            if waited := drain_spool(store, model):
                err.print(f"Sessions stored from the spool: {waited}")
            store.disconnect()
            try:
                session = archive(store, record_with_progress(job, "Measuring"), model)
            except NotStoredError as error:
                show(error.session)
                raise
    show(session)
    if screenshot and not (
        screenshot.exists() and screenshot.stat().st_mtime >= session.started_at.timestamp()
    ):
        err.print(f"No screenshot could be saved to {screenshot}.", soft_wrap=True)
    if session.status != "ok":
        raise typer.Exit(FAILED)

"""`qoelab translate`: from a link to the experience on it, and back."""

from typing import Annotated

import typer

from qoelab.extras import require
from qoelab.learning_options import ProfileOption, ProfilesOption
from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import print_json


def translate(
    throughput_kbps: Annotated[float | None, typer.Option(help="The link's capacity.")] = None,
    rtt_ms: Annotated[float | None, typer.Option(help="Its idle round trip.")] = None,
    loss_pct: Annotated[float | None, typer.Option(help="Its random loss.")] = None,
    mos: Annotated[
        float | None, typer.Option(help="Instead find the links on which 90% of sessions reach this.")
    ] = None,
    profile: ProfileOption = None,
    device: Annotated[str, typer.Option(help="pc or mobile.")] = "pc",
    player: Annotated[str | None, typer.Option(help="Such as hlsjs; by default the measured mix.")] = None,
    content: Annotated[str | None, typer.Option(help="Such as busy; by default the measured mix.")] = None,
    profiles: ProfilesOption = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Say what video is like on a link, or which links reach a MOS, from lab sessions."""
    require("modeling")
    from qoelab import answers
    from qoelab.error_handling import reported
    from qoelab.views.translation import print_forward, print_reverse

    with reported():
        answer = answers.translate(
            mos=mos,
            throughput_kbps=throughput_kbps,
            rtt_ms=rtt_ms,
            loss_pct=loss_pct,
            profile=profile,
            device=device,
            player=player,
            content=content,
            profiles=profiles,
            db=db,
        )
    (print_json if json else print_forward if mos is None else print_reverse)(answer)

"""Defines `qoelab translate`, which goes from a link to the experience on it, and back."""

from typing import Annotated

import typer

import qoelab
from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.cli.options.learning import ProfileOption, ProfilesOption
from qoelab.cli.terminal import print_json
from qoelab.cli.views.translation import print_translation
from qoelab.extras import require
from qoelab.wording.keywords import with_flags_in_notes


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
    """Prints the answer of `qoelab.translate`."""
    require("modeling")
    translation = qoelab.translate(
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
    translation = with_flags_in_notes(translation)
    if json:
        print_json(translation)
    else:
        print_translation(translation)

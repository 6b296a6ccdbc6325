"""`qoelab predict`: the MOS of measured figures."""

from pathlib import Path
from typing import Annotated

import typer

from qoelab.extras import require
from qoelab.learning_options import ProfileOption, ProfilesOption
from qoelab.options import DEFAULT_STORE, ForceOption, JsonOption, StoreOption
from qoelab.terminal import fail, print_json


def predict(
    table: Annotated[
        Path | None,
        typer.Argument(metavar="[TABLE]", help="A CSV, Parquet or xlsx file, a row for each session."),
    ] = None,
    throughput_kbps: Annotated[
        float | None, typer.Option(help="The download rate while downloading.")
    ] = None,
    rtt_ms: Annotated[float | None, typer.Option(help="The mean round trip during playback.")] = None,
    jitter_ms: Annotated[float | None, typer.Option(help="Its standard deviation.")] = None,
    packet_loss_pct: Annotated[
        float | None, typer.Option("--packet-loss-pct", "--loss-pct", help="Of pings during playback.")
    ] = None,
    other: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other feature. May be repeated."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="From `qoelab train`; else one is fitted now.")
    ] = None,
    profile: ProfileOption = None,
    profiles: ProfilesOption = None,
    ratings: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For one viewer: a table of features and their rating."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The table's answers, as .csv or .parquet; else stdout."),
    ] = None,
    force: ForceOption = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Predict the MOS from what a probe measured, with a 90% interval and what drove it."""
    require("modeling")
    from modeling.raw_table import RawTable
    from qoelab.answers import prediction_request
    from qoelab.error_handling import reported
    from qoelab.views.prediction import print_prediction, print_remarks, print_rows_as_json
    from storage.export.files import STDOUT, writing
    from storage.export.frames import frame_format, write_frame

    named = {
        "throughput_kbps": throughput_kbps,
        "rtt_ms": rtt_ms,
        "jitter_ms": jitter_ms,
        "packet_loss_pct": packet_loss_pct,
    }
    figures: dict[str, float | str] = {name: value for name, value in named.items() if value is not None}
    for name, _, value in (pair.partition("=") for pair in other or ()):
        if not (name.strip() and value.strip()) or name in figures:
            fail(f"--set takes NAME=VALUE, once for each name: see {name!r}")
        figures[name] = value
    if (figures and table) or (out and not table):
        fail("give either figures, or a table and perhaps --out")
    with reported():
        request = prediction_request(model=model, profile=profile, profiles=profiles, ratings=ratings, db=db)
        if table is None:
            (print_json if json else print_prediction)(request.for_figures(figures))
            return
        form = frame_format(out or STDOUT)
        with writing(out or STDOUT, overwrite=force, store_name=db) as output:
            answers = request.for_table(written := RawTable.of(table))
            if (out and out != STDOUT) or not json:
                write_frame(answers.table, form, output, written.delimiter)
        if json:
            print_rows_as_json(answers)
        print_remarks(answers)

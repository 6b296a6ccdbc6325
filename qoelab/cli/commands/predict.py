"""Defines `qoelab predict`, which predicts the MOS from what a probe measured."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from qoelab.cli.options.general import DEFAULT_STORE, ForceOption, JsonOption, StoreOption
from qoelab.cli.options.learning import ProfileOption, ProfilesOption
from qoelab.cli.terminal import fail, print_json
from qoelab.cli.views.prediction import print_prediction, print_table_as_json, print_table_notes
from qoelab.extras import require
from qoelab.wording.keywords import with_flags_in_notes
from storage.export.files import STDOUT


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
    assignments: Annotated[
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
    """Prints the prediction for one session's features, or writes those for a table."""
    require("modeling")
    from qoelab.api.prediction import predict_file, prediction_request

    features = _features(
        assignments or (),
        throughput_kbps=throughput_kbps,
        rtt_ms=rtt_ms,
        jitter_ms=jitter_ms,
        packet_loss_pct=packet_loss_pct,
    )
    if (features and table) or (out and not table):
        fail("give either figures, or a table and perhaps --out")
    request = prediction_request(model=model, profile=profile, profiles=profiles, ratings=ratings, db=db)
    if table is None:
        prediction = with_flags_in_notes(request.for_values(features))
        if json:
            print_json(prediction)
        else:
            print_prediction(prediction)
        return

    out = out or STDOUT
    if json and out == STDOUT:
        out = None  # The JSON has the rows, and standard output must hold nothing else.
    predictions = predict_file(request, table, out, overwrite=force)
    if json:
        print_table_as_json(predictions)
    print_table_notes(predictions)


def _features(assignments: Sequence[str], **options: float | None) -> dict[str, float | str]:
    """Returns the features that were given by their own options, or by --set."""
    features: dict[str, float | str] = {name: value for name, value in options.items() if value is not None}
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        if not name.strip() or not value.strip() or name in features:
            fail(f"--set takes NAME=VALUE, once for each name: see {name!r}")
        features[name] = value
    return features

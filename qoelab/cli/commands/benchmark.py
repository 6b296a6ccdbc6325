"""Defines `qoelab benchmark`, which trains and compares models that predict the MOS."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.cli.options.learning import (
    DataOption,
    GroupOption,
    ProbeOption,
    ProfilesOption,
    ScaleOption,
    SeedOption,
    TargetOption,
    parse_scale,
)
from qoelab.cli.progress import progress_bar
from qoelab.cli.terminal import print_json, print_note
from qoelab.extras import require
from qoelab.wording.keywords import with_flags_in_notes

_DEFAULT_FOLDER = Path("benchmark")


def benchmark(
    data: DataOption = None,
    target: TargetOption = None,
    group: GroupOption = None,
    scale: ScaleOption = None,
    probe: ProbeOption = None,
    test_on: Annotated[
        list[Path] | None,
        typer.Option(help="Also test the trained models on this data set. May be repeated."),
    ] = None,
    profiles: ProfilesOption = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Run every model, but with fewer folds and epochs.")
    ] = False,
    out: Annotated[
        Path, typer.Option(help="The folder to write report.html and results.json to.")
    ] = _DEFAULT_FOLDER,
    seed: SeedOption = 42,
    device: Annotated[
        Literal["auto", "cpu", "cuda"],
        typer.Option(help="The device on which the two PyTorch networks are trained."),
    ] = "auto",
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1, max=512, help="The number of worker processes. The default is one for each core."
        ),
    ] = None,
    dask: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Run the cross-validation folds on the Dask cluster at this address."
        ),
    ] = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Runs the benchmark, and prints its main tables and findings."""
    require("modeling")
    if dask:
        require("dask")
    from qoelab.api.benchmark import load_inputs, run_and_report

    inputs = load_inputs(
        data,
        db,
        target=target,
        group=group,
        scale=parse_scale(scale),
        probes=probe or (),
        test_on=test_on or (),
        profiles=profiles,
    )
    result = run_and_report(
        inputs, out, seed=seed, quick=quick, device=device, jobs=jobs, dask=dask, track=progress_bar
    )

    # These imports load PyTorch, which is slow. They come last so that bad input is reported at once.
    from modeling.benchmark.report.files import REPORT, RESULTS
    from qoelab.cli.views.benchmark import print_benchmark

    document = with_flags_in_notes(result.document)
    if json:
        print_json(document)
    else:
        print_benchmark(document)
    print_note(f"Wrote {out / REPORT} and {out / RESULTS}.")

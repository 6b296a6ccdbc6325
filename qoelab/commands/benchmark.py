"""`qoelab benchmark`: trains and compares models that predict the MOS."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from qoelab.extras import require
from qoelab.learning_options import (
    DataOption,
    GroupOption,
    ProbeOption,
    ProfilesOption,
    ScaleOption,
    SeedOption,
    TargetOption,
    scale_bounds,
)
from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import err, plain, print_json


def benchmark(
    data: DataOption = None,
    target: TargetOption = None,
    group: GroupOption = None,
    scale: ScaleOption = None,
    probe: ProbeOption = None,
    test_on: Annotated[
        list[Path] | None, typer.Option(help="Another data set, on which to test what was learned here.")
    ] = None,
    profiles: ProfilesOption = None,
    quick: Annotated[bool, typer.Option("--quick", help="Every model, with fewer folds and epochs.")] = False,
    out: Annotated[Path, typer.Option(help="The folder for report.html and results.json.")] = Path(
        "benchmark"
    ),
    seed: SeedOption = 42,
    device: Annotated[
        Literal["auto", "cpu", "cuda"], typer.Option(help="For the two PyTorch networks.")
    ] = "auto",
    jobs: Annotated[
        int | None, typer.Option(min=1, max=512, help="Processes; by default one a core.")
    ] = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the folds on a Dask cluster.")
    ] = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Train and compare models that predict the MOS, on the store or on a table."""
    require("modeling")
    if dask:
        require("dask")
    from modeling.augmentation.profiles import BUNDLED, read_profiles
    from modeling.data.dataset import Scale
    from modeling.data.load import load, load_or_stored
    from modeling.data.table import Choices
    from qoelab.error_handling import reported

    with reported():
        bounds = scale_bounds(scale)
        choices = Choices(target, group, Scale(*bounds) if bounds else None)
        viewers = read_profiles(profiles or BUNDLED)
        dataset = load_or_stored(data, db, probe or (), choices)
        others = [load(path, Choices(target, scale=choices.scale)) for path in test_on or ()]

        # After the input is checked, as PyTorch takes seconds to load.
        from modeling.benchmark.report.files import REPORT, RESULTS, prepare_folder, write_files
        from modeling.benchmark.run import run_benchmark
        from modeling.benchmark.settings import BenchmarkSettings
        from qoelab.views.benchmark import print_benchmark
        from qoelab.views.progress import progress_bar

        prepare_folder(out)
        settings = BenchmarkSettings(
            seed=seed, quick=quick, device=device, jobs=jobs, dask=dask, profiles=viewers
        )
        with progress_bar(f"Learning from {len(dataset.mos):,} rows of {dataset.name}") as update:
            found = run_benchmark(dataset, settings, test_on=others, progress=update)
            update(None, "the report")
            write_files(found, out)
    (print_json if json else print_benchmark)(found.document)
    err.print(plain(f"Wrote {out / REPORT} and {out / RESULTS}."), soft_wrap=True)

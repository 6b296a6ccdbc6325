"""`qoelab benchmark`: trains and compares models that predict the MOS."""

import math
import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from qoelab.extras import require
from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import err, fail, plain, print_json


def benchmark(
    data: Annotated[
        Path | None,
        typer.Option(help="A CSV, Parquet or xlsx table, or a data set's folder; else the store."),
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The label; by default mos.")] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Rows that share it stay in one fold.")
    ] = None,
    scale: Annotated[
        str | None, typer.Option(metavar="LOW-HIGH", help="The label's, unless it is 1-5 or 0-100.")
    ] = None,
    probe: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only the store's sessions from this probe.")
    ] = None,
    test_on: Annotated[
        list[Path] | None, typer.Option(help="Another data set, on which to test what was learned here.")
    ] = None,
    profiles: Annotated[Path | None, typer.Option(help="A TOML file of viewer profiles.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Every model, with fewer folds and epochs.")] = False,
    out: Annotated[Path, typer.Option(help="The folder for report.html and results.json.")] = Path(
        "benchmark"
    ),
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same numbers.")
    ] = 42,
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
    if data and probe:
        fail("--probe chooses among the store's sessions, so name the store with --db, not --data")
    from modeling.augmentation.profiles import BUNDLED, read_profiles
    from modeling.data.dataset import Scale
    from modeling.data.load import load
    from modeling.data.stored import from_store
    from modeling.data.table import Choices
    from qoelab.mistakes import reported

    with reported():
        choices = Choices(target, group, Scale(*_bounds(scale)) if scale else None)
        viewers = read_profiles(profiles or BUNDLED)
        dataset = load(data, choices) if data else from_store(db, choices, probe or ())
        others = [load(path, Choices(target, scale=choices.scale)) for path in test_on or ()]

        # After the input is checked, as PyTorch takes seconds to load.
        from modeling.benchmark.report.files import REPORT, RESULTS, prepare_folder, write_files
        from modeling.benchmark.run import run_benchmark
        from modeling.benchmark.settings import Settings
        from qoelab.views.benchmark import print_benchmark
        from qoelab.views.progress import progress_bar

        prepare_folder(out)
        settings = Settings(seed=seed, quick=quick, device=device, jobs=jobs, dask=dask, profiles=viewers)
        with progress_bar(f"Learning from {len(dataset.mos):,} rows of {dataset.name}") as update:
            found = run_benchmark(dataset, settings, test_on=others, progress=update)
            update(None, "the report")
            write_files(found, out)
    (print_json if json else print_benchmark)(found.document)
    err.print(plain(f"Wrote {out / REPORT} and {out / RESULTS}."), soft_wrap=True)


def _bounds(scale: str) -> tuple[float, float]:
    found = re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*(?:-|to|\.\.|:)\s*(-?\d+(?:\.\d+)?)\s*", scale)
    if not found or not -math.inf < float(found[1]) < float(found[2]) < math.inf:
        fail(f"--scale is the lowest and the highest score, such as 0-10, not {scale!r}")
    return float(found[1]), float(found[2])

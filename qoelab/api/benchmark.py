"""Runs the benchmark of MOS models, and writes its report. It needs the modeling extra."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from modeling.augmentation.profiles import Profile
from modeling.data.dataset import Dataset, Scale
from modeling.data.load import load, load_or_stored
from modeling.data.table import DatasetOptions
from qoelab.api.learning import viewer_profiles
from qoelab.api.progress import TrackProgress

if TYPE_CHECKING:
    from modeling.benchmark.run import BenchmarkRun


@dataclass(frozen=True)
class BenchmarkInputs:
    """Holds the training data, any other data sets to test the models on, and the viewer profiles."""

    dataset: Dataset
    test_sets: list[Dataset]
    profiles: dict[str, Profile]


def load_inputs(
    data: Path | None,
    address: str,
    *,
    target: str | None,
    group: str | None,
    scale: tuple[float, float] | None,
    probes: Sequence[str],
    test_on: Sequence[Path],
    profiles: Path | None,
) -> BenchmarkInputs:
    """Reads and checks a benchmark's inputs. The arguments mean what they do for `qoelab.train`."""
    label_scale = Scale(*scale) if scale else None
    viewers = viewer_profiles(profiles)
    dataset = load_or_stored(data, address, probes, DatasetOptions(target, group, label_scale))
    test_sets = [load(path, DatasetOptions(target, scale=label_scale)) for path in test_on]
    return BenchmarkInputs(dataset, test_sets, viewers)


def run_and_report(
    inputs: BenchmarkInputs,
    out: Path,
    *,
    seed: int,
    quick: bool,
    device: str,
    jobs: int | None,
    dask: str | None,
    track: TrackProgress,
) -> "BenchmarkRun":
    """Trains and compares the models, and writes report.html and results.json into the folder `out`.

    The keywords other than `track` are the fields of `BenchmarkSettings`.
    """
    # These imports load PyTorch, which takes seconds. At the top, they would delay `load_inputs` errors.
    from modeling.benchmark.report.files import prepare_folder, write_files
    from modeling.benchmark.run import run_benchmark
    from modeling.benchmark.settings import BenchmarkSettings

    prepare_folder(out)
    settings = BenchmarkSettings(
        seed=seed, quick=quick, device=device, jobs=jobs, dask=dask, profiles=inputs.profiles
    )
    dataset = inputs.dataset
    with track(f"Learning from {len(dataset.mos):,} rows of {dataset.name}") as update:
        benchmark = run_benchmark(dataset, settings, test_on=inputs.test_sets, progress=update)
        update(None, "the report")
        write_files(benchmark, out)
    return benchmark

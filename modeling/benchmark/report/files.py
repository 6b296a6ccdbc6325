"""Writes results.json and report.html into a folder."""

import json
import tempfile
from collections import Counter
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from modeling.benchmark.document import BenchmarkRow
from modeling.benchmark.experiments.baselines import BASELINES
from modeling.benchmark.report.charts import draw_charts
from modeling.benchmark.report.tables import ranking_tables, tables_of
from modeling.benchmark.results import select
from modeling.benchmark.run import BenchmarkRun
from storage.errors import InputError
from storage.files.atomic import replace_file

RESULTS, REPORT = "results.json", "report.html"


def prepare_folder(folder: Path) -> None:
    """Makes the folder and checks that it can be written to.

    Call it before the run, so that minutes of work are not lost to a wrong path.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"the results cannot be written to the folder {folder}: {error.strerror}") from None


def write_files(benchmark: BenchmarkRun, folder: Path) -> None:
    """Writes both files, replacing any earlier ones."""
    document = json.dumps(benchmark.document, indent=1, allow_nan=False)
    replace_file(folder / RESULTS, document.encode(), private=False)
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    results = benchmark.document["results"]
    page = templates.get_template("report.html.jinja").render(
        **benchmark.document,
        baselines=BASELINES,
        charts=draw_charts(benchmark),
        tables=lambda experiment: list(tables_of(select(results, experiment=experiment))),
        ranking=ranking_tables(results),
        mrmr_picks=_mrmr_picks(results),
    )
    replace_file(folder / REPORT, page.encode(), private=False)


def _mrmr_picks(results: list[BenchmarkRow]) -> list[tuple[str, int]]:
    """Returns each feature that the MRMR selection picked, and in how many folds, the commonest first."""
    (row,) = select(results, experiment="mrmr", model="ffnn_classifier", split="session")
    return Counter(name for fold in row.get("learned", ()) for name in fold.get("selected", ())).most_common()

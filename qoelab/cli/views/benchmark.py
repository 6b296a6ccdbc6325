"""Prints a benchmark's main results: its findings, and its models' scores on held-out sessions."""

from modeling.benchmark.document import BenchmarkRow, ResultsDocument
from modeling.benchmark.experiments import demographic_augmentation, ffnn_mrmr, ours
from modeling.benchmark.report.tables import format_metric
from modeling.benchmark.results import interval_of, select
from qoelab.cli.terminal import out
from qoelab.cli.views.tables import plain_table
from qoelab.wording.values import plain


def print_benchmark(document: ResultsDocument) -> None:
    """Prints the main results in the document of results.json."""
    results = document["results"]
    _print_regressors(select(results, split="session", augmented=False))
    _print_classifiers(select(results, split="session"))
    for line in (*document["data"]["notes"], *document["findings"]):
        out.print(f"- {plain(line)}")


def _print_regressors(results: list[BenchmarkRow]) -> None:
    rows = [
        *select(results, experiment="ours", model=ours.MODEL),
        *select(results, experiment="all_features", model="ffnn_regressor"),
        *select(results, experiment=demographic_augmentation.EXPERIMENT),
    ]
    table = plain_table("split by session", "RMSE", "95% interval", "MAE", "R²", "PLCC", "SRCC")
    for row in sorted(rows, key=lambda row: row["rmse"]):
        table.add_row(
            row["model"],
            format_metric("rmse", row["rmse"]),
            " to ".join(format_metric("rmse", bound) for bound in interval_of(row, "rmse")),
            format_metric("mae", row["mae"]),
            format_metric("r2", row["r2"]),
            format_metric("plcc", row["plcc"]),
            format_metric("srcc", row["srcc"]),
        )
    out.print(table, "")


def _print_classifiers(results: list[BenchmarkRow]) -> None:
    """Prints a row for each classifier and a column for each experiment, sorted by the first column."""
    experiments = [name for name in ffnn_mrmr.EXPERIMENTS if select(results, experiment=name)]
    first_column = [row for row in select(results, experiment=experiments[0]) if "accuracy" in row]
    first_column.sort(key=lambda row: row["accuracy"], reverse=True)
    table = plain_table("five classes, right", *experiments)
    for model in (row["model"] for row in first_column):
        rows = [select(results, experiment=name, model=model)[0] for name in experiments]
        table.add_row(model, *(_accuracy_text(row) for row in rows))
    out.print(table, "")


def _accuracy_text(row: BenchmarkRow) -> str:
    low, high = interval_of(row, "accuracy")
    return f"{row['accuracy']:.0%} ({low:.0%}-{high:.0%})"

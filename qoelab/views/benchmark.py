"""A benchmark in the terminal: the regressors by session, the classifiers, and the findings."""

from typing import Any

from modeling.benchmark.experiments import demographic_augmentation, ffnn_mrmr, ours
from modeling.benchmark.report.tables import figure
from modeling.benchmark.results import Row, select
from qoelab.terminal import out, plain
from qoelab.views.listing import plain_table


def print_benchmark(document: dict[str, Any]) -> None:
    results = document["results"]
    _regressors(select(results, split="session", augmented=False))
    _classifiers(select(results, split="session"))
    for line in (*document["data"]["notes"], *document["findings"]):
        out.print(f"- {plain(line)}")


def _regressors(results: list[Row]) -> None:
    rows = select(results, experiment="ours", model=ours.MODEL)
    rows += select(results, experiment="all_features", model="ffnn_regressor")
    rows += select(results, experiment=demographic_augmentation.EXPERIMENT)
    table = plain_table("split by session", "RMSE", "95% interval", "MAE", "R²", "PLCC", "SRCC")
    for row in sorted(rows, key=lambda row: row["rmse"]):
        rmse, *others = (figure(name, row[name]) for name in ("rmse", "mae", "r2", "plcc", "srcc"))
        table.add_row(row["model"], rmse, _interval(row, "rmse"), *others)
    out.print(table, "")


def _classifiers(results: list[Row]) -> None:
    experiments = [name for name in ffnn_mrmr.EXPERIMENTS if select(results, experiment=name)]
    table = plain_table("five classes, right", *experiments)
    models = [row for row in select(results, experiment=experiments[0]) if "accuracy" in row]
    for model in (row["model"] for row in sorted(models, key=lambda row: -row["accuracy"])):
        rows = (select(results, experiment=name, model=model)[0] for name in experiments)
        table.add_row(
            model,
            *("{:.0%} ({:.0%}-{:.0%})".format(r["accuracy"], *r["intervals"]["accuracy"]) for r in rows),
        )
    out.print(table, "")


def _interval(row: Row, name: str) -> str:
    return " to ".join(figure(name, bound) for bound in row["intervals"][name])

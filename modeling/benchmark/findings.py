"""What the results come to, in sentences."""

from collections.abc import Iterator, Sequence

from modeling.benchmark.experiments import demographic_augmentation, ours, personal, transfer
from modeling.benchmark.experiments.baselines import BASELINES
from modeling.benchmark.results import Row, rmse_gain, select
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.trial import TrialResult
from modeling.data.dataset import Dataset

_UNSEEN = {
    "session": "unseen sessions",
    "content": "unseen content",
    "viewer": "unseen viewers",
    "time": "later sessions",
}


def findings(
    data: Dataset, outcomes: Sequence[TrialResult], results: list[Row], settings: BenchmarkSettings
) -> list[str]:
    """`outcomes` and `results` are in one order."""
    return [
        *_best(data, outcomes, results, settings.seed),
        *_network(data, results),
        *_augmentation(data, results),
        *_personal(results),
        *_transfer(results),
        *_limits(results, settings),
    ]


def _rmse(row: Row) -> str:
    low, high = row["intervals"]["rmse"]
    return f"{row['rmse']:#.3g} ({low:#.3g} to {high:#.3g})"


def _best(data: Dataset, outcomes: Sequence[TrialResult], results: list[Row], seed: int) -> Iterator[str]:
    for own in select(results, experiment="ours", model=ours.MODEL):
        table = select(
            results, experiment=demographic_augmentation.EXPERIMENT, split=own["split"], augmented=False
        )
        table += select(results, model="ffnn_regressor", split=own["split"])
        rival = min((row for row in table if row["model"] not in BASELINES), key=lambda row: row["rmse"])
        mean, *standard = (row for row in table if row["model"] in BASELINES)
        own_outcome, rival_outcome, mean_outcome = (
            outcomes[results.index(row)] for row in (own, rival, mean)
        )
        unseen = _UNSEEN[own["split"]]
        if data.grouping and own["split"] == "session":
            unseen = f"unseen values of {data.grouping.column}"
        caveat = f" ({own['caveat']})" if "caveat" in own else ""
        start = f"On {unseen}{caveat}, our blend has an RMSE of {_rmse(own)}"
        if max(rmse_gain(one, mean_outcome, seed)[1] for one in (own_outcome, rival_outcome)) <= 0:
            yield (
                f"{start}. Neither it nor the best of the papers' models is clearly better than the mean,"
                f" at {mean['rmse']:#.3g}."
            )
            continue
        _, low, high = rmse_gain(own_outcome, rival_outcome, seed)
        verdict = "better than" if low > 0 else "worse than" if high < 0 else "within chance of"
        yield (
            f"{start}: {verdict} the best of the papers' models, {rival['model']} at {rival['rmse']:#.3g}."
            + "".join(f" P.1203 has {row['rmse']:#.3g}." for row in standard)
            + f" The mean alone has {mean['rmse']:#.3g}."
        )


def _network(data: Dataset, results: list[Row]) -> Iterator[str]:
    for experiment, what in (
        ("ours_network", "all that the network shows"),
        ("ours_four", ", ".join(data.network)),
    ):
        if rows := {row["model"]: row for row in select(results, experiment=experiment, split="session")}:
            papers = select(results, experiment="network", split="session", model="ffnn_classifier")
            yield (
                f"From {what}, our blend has an RMSE of {_rmse(rows[ours.MODEL])} and gets"
                f" {rows[f'{ours.MODEL}_rounded']['accuracy']:.1%} of the five classes right."
                + "".join(
                    f" The FFNN gets {row['accuracy']:.1%}." for row in papers if experiment == "ours_four"
                )
                + f" The majority class is {rows['majority']['accuracy']:.1%}."
            )


def _augmentation(data: Dataset, results: list[Row]) -> Iterator[str]:
    if data.factors is None:
        yield "Augmentation was not run: it needs each session's waiting and its quality over time."
        return

    def forest(split: str, augmented: bool, experiment: str = demographic_augmentation.EXPERIMENT) -> str:
        (row,) = select(
            results, experiment=experiment, model="random_forest", split=split, augmented=augmented
        )
        return f"{row['rmse']:#.3g}"

    yield (
        f"On augmented rows, the random forest has an RMSE of {forest('paper', True)} under the second"
        " paper's protocol, which trains on copies of the test sessions,"
        f" and {forest('session', True)} on unseen sessions."
        f" On the real MOS it has {forest('session', False)} without augmentation,"
        f" and {forest('session', True, demographic_augmentation.ON_REAL)} with it."
    )


def _personal(results: list[Row]) -> Iterator[str]:
    if rows := {row["model"]: row for row in select(results, experiment=personal.EXPERIMENT)}:
        yield (
            f"{personal.GIVEN} of a new viewer's ratings bring the RMSE on their others from"
            f" {rows['population']['rmse']:#.3g} to {_rmse(rows['viewer_prior'])}."
            f" A straight line through them gives {rows['viewer_line']['rmse']:#.3g}."
        )


def _transfer(results: list[Row]) -> Iterator[str]:
    for own in select(results, experiment=transfer.EXPERIMENT, model=ours.MODEL):
        others = [row for row in select(results, tested_on=own["tested_on"]) if row["model"] in BASELINES]
        names = {"mean": "The mean alone", "p1203": "P.1203"}
        shared = f", less {own['shared_rows']:,} rows like those here" * bool(own["shared_rows"])
        start = f"On {own['tested_on']}{shared}, the blend trained here has an RMSE of {_rmse(own)}."
        yield start + "".join(f" {names[row['model']]} has {row['rmse']:#.3g}." for row in reversed(others))


def _limits(results: list[Row], settings: BenchmarkSettings) -> Iterator[str]:
    if settings.quick:
        yield "This was a quick run, with fewer folds, trees and epochs. It understates the networks most."
    cut: dict[int, set[str]] = {}
    largest: dict[str, int] = {}
    for row in select(results, subsampled=True):
        name = row["model"].removesuffix("_rounded")
        largest[name] = max(largest.get(name, 0), row["trained_rows"])
    for name, rows in largest.items():
        cut.setdefault(rows, set()).add(name)
    if cut:
        parts = (f"{', '.join(sorted(names))} to {rows:,}" for rows, names in sorted(cut.items()))
        yield f"Training rows were subsampled: {'; '.join(parts)}."

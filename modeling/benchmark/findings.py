"""Sums up a benchmark's results in sentences.

The blend is our own model. "The papers" are Rashid and Diyanat (2025), whose model is the FFNN, and Ahmed et
al. (2025), on augmentation.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from modeling.benchmark.document import BenchmarkRow
from modeling.benchmark.experiments import demographic_augmentation, ours, personal, transfer
from modeling.benchmark.experiments.baselines import BASELINES
from modeling.benchmark.results import RmseGain, interval_of, rmse_gain, select
from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.trial import TrialResult
from modeling.data.dataset import Dataset

_BASELINE_NAMES = {"p1203": "P.1203", "mean": "The mean alone"}
# What each split tests on.
_UNSEEN = {
    "session": "unseen sessions",
    "content": "unseen content",
    "viewer": "unseen viewers",
    "time": "later sessions",
}


def findings(
    data: Dataset, outcomes: Sequence[TrialResult], results: list[BenchmarkRow], settings: BenchmarkSettings
) -> list[str]:
    """Returns the findings, each a sentence or a few. `results` has a row for each outcome, in order."""
    return [
        *_blend_findings(data, outcomes, results, settings.seed),
        *_network_findings(data, results),
        *_augmentation_findings(data, outcomes, results, settings.seed),
        *_personal_findings(results),
        *_transfer_findings(results),
        *_limits(results, settings),
    ]


def rivals_of_blend(results: list[BenchmarkRow], split: str) -> list[BenchmarkRow]:
    """Returns the papers' regressors and the baselines on one split, without augmentation."""
    rivals = select(results, experiment=demographic_augmentation.EXPERIMENT, split=split, augmented=False)
    return rivals + select(results, model="ffnn_regressor", split=split)


def _rmse_with_interval(row: BenchmarkRow) -> str:
    low, high = interval_of(row, "rmse")
    return f"{row['rmse']:#.3g} ({low:#.3g} to {high:#.3g})"


def _by_model(rows: list[BenchmarkRow]) -> dict[str, BenchmarkRow]:
    return {row["model"]: row for row in rows}


def _blend_findings(
    data: Dataset, outcomes: Sequence[TrialResult], results: list[BenchmarkRow], seed: int
) -> Iterator[str]:
    """Compares our blend, on each split, with the best of the papers' models and with the baselines."""

    def gain(row: BenchmarkRow, other: BenchmarkRow) -> RmseGain:
        return rmse_gain(outcomes[results.index(row)], outcomes[results.index(other)], seed)

    for blend in select(results, experiment="ours", model=ours.MODEL):
        split = blend["split"]
        others = rivals_of_blend(results, split)
        rival = min((row for row in others if row["model"] not in BASELINES), key=lambda row: row["rmse"])
        by_model = _by_model(others)
        mean = by_model["mean"]

        opening = f"On {_tested_on(data, blend)}, our blend has an RMSE of {_rmse_with_interval(blend)}"
        if gain(blend, mean).low <= 0 and gain(rival, mean).low <= 0:
            yield (
                f"{opening}. Neither it nor the best of the papers' models is clearly better than the mean,"
                f" at {mean['rmse']:#.3g}."
            )
            continue
        finding = (
            f"{opening}: {_comparison(gain(blend, rival))} the best of the papers' models,"
            f" {rival['model']} at {rival['rmse']:#.3g}."
        )
        yield finding + _baseline_sentences(by_model)


def _tested_on(data: Dataset, row: BenchmarkRow) -> str:
    unseen = _UNSEEN[row["split"]]
    if data.grouping and row["split"] == "session":
        unseen = f"unseen values of {data.grouping.column}"
    return f"{unseen} ({row['caveat']})" if "caveat" in row else unseen


def _comparison(gain: RmseGain) -> str:
    if gain.low > 0:
        return "better than"
    if gain.high < 0:
        return "worse than"
    return "within chance of"


def _baseline_sentences(by_model: dict[str, BenchmarkRow]) -> str:
    sentences = ""
    for model, name in _BASELINE_NAMES.items():
        if model in by_model:
            sentences += f" {name} has {by_model[model]['rmse']:#.3g}."
    return sentences


def _network_findings(data: Dataset, results: list[BenchmarkRow]) -> Iterator[str]:
    inputs_by_experiment = {
        "ours_network": "all that the network shows",
        "ours_four": ", ".join(data.network),
    }
    for experiment, inputs in inputs_by_experiment.items():
        rows = _by_model(select(results, experiment=experiment, split="session"))
        if not rows:
            continue
        finding = (
            f"From {inputs}, our blend has an RMSE of {_rmse_with_interval(rows[ours.MODEL])} and gets"
            f" {rows[f'{ours.MODEL}_rounded']['accuracy']:.1%} of the five classes right."
        )
        if experiment == "ours_four":
            (ffnn,) = select(results, experiment="network", split="session", model="ffnn_classifier")
            finding += f" The FFNN gets {ffnn['accuracy']:.1%}."
        yield f"{finding} The majority class is {rows['majority']['accuracy']:.1%}."


def _augmentation_findings(
    data: Dataset, outcomes: Sequence[TrialResult], results: list[BenchmarkRow], seed: int
) -> Iterator[str]:
    if data.factors is None:
        yield "Augmentation was not run: it needs each session's waiting and its quality over time."
        return
    yield _augmentation_verdict(outcomes, results, seed)

    def forest_rmse(experiment: str, split: str, *, augmented: bool) -> float:
        (row,) = select(
            results, experiment=experiment, model="random_forest", split=split, augmented=augmented
        )
        return row["rmse"]

    leaky = forest_rmse(demographic_augmentation.EXPERIMENT, "paper", augmented=True)
    honest = forest_rmse(demographic_augmentation.EXPERIMENT, "session", augmented=True)
    real_without = forest_rmse(demographic_augmentation.EXPERIMENT, "session", augmented=False)
    real_with = forest_rmse(demographic_augmentation.ON_REAL, "session", augmented=True)
    yield (
        f"On augmented rows, the random forest has an RMSE of {leaky:#.3g} under the protocol"
        f" of Ahmed et al., which trains on copies of the test sessions,"
        f" and {honest:#.3g} on unseen sessions."
        f" On the real MOS it has {real_without:#.3g} without augmentation, and {real_with:#.3g} with it."
    )


def _augmentation_verdict(outcomes: Sequence[TrialResult], results: list[BenchmarkRow], seed: int) -> str:
    """Says whether the regressors predict the real MOS of unseen sessions better when they are augmented."""
    experiment = demographic_augmentation.EXPERIMENT
    plain = _by_model(select(results, experiment=experiment, split="session", augmented=False))
    augmented = _by_model(select(results, experiment=demographic_augmentation.ON_REAL, split="session"))
    models = [model for model in augmented if model not in BASELINES]

    def comparison(row: BenchmarkRow, other: BenchmarkRow) -> str:
        pair = _on_shared_rows(outcomes[results.index(row)], outcomes[results.index(other)])
        return _comparison(rmse_gain(*pair, seed))

    counts = Counter(comparison(augmented[model], plain[model]) for model in models)
    best, best_plain = (
        min((rows[model] for model in models), key=lambda row: row["rmse"]) for rows in (augmented, plain)
    )
    overall = comparison(best, best_plain)
    verdict = {"better than": "helps", "worse than": "hurts"}.get(overall, "does not clearly help")
    return (
        f"Augmentation {verdict} with the real MOS of unseen sessions. The best regressor with it,"
        f" {best['model']} at {best['rmse']:#.3g}, is {overall} the best without it,"
        f" {best_plain['model']} at {best_plain['rmse']:#.3g}. Of the {len(models)} regressors, it makes"
        f" {counts['better than']} clearly better and {counts['worse than']} clearly worse."
    )


def _on_shared_rows(augmented: TrialResult, plain: TrialResult) -> tuple[TrialResult, TrialResult]:
    """Returns both outcomes as if the plain trial had given them, on the sessions that both tested."""
    assert augmented.trial.copies is not None
    original_rows = augmented.trial.copies["row"].to_numpy()[augmented.rows]
    rows, of_augmented, of_plain = np.intersect1d(original_rows, plain.rows, return_indices=True)
    return (
        replace(plain, rows=rows, predicted=augmented.predicted[of_augmented]),
        replace(plain, rows=rows, predicted=plain.predicted[of_plain]),
    )


def _personal_findings(results: list[BenchmarkRow]) -> Iterator[str]:
    if rows := _by_model(select(results, experiment=personal.EXPERIMENT)):
        yield (
            f"{personal.KNOWN_RATINGS} of a new viewer's ratings bring the RMSE on their others from"
            f" {rows['population']['rmse']:#.3g} to {_rmse_with_interval(rows['viewer_prior'])}."
            f" A straight line through them gives {rows['viewer_line']['rmse']:#.3g}."
        )


def _transfer_findings(results: list[BenchmarkRow]) -> Iterator[str]:
    for blend in select(results, experiment=transfer.EXPERIMENT, model=ours.MODEL):
        tested_on = blend["tested_on"]
        by_model = _by_model(select(results, tested_on=tested_on))
        if blend["shared_rows"]:
            tested_on += f", less {blend['shared_rows']:,} rows like those here"
        finding = f"On {tested_on}, the blend trained here has an RMSE of {_rmse_with_interval(blend)}."
        yield finding + _baseline_sentences(by_model)


def _limits(results: list[BenchmarkRow], settings: BenchmarkSettings) -> Iterator[str]:
    if settings.quick:
        yield "This was a quick run, with fewer folds, trees and epochs. It understates the networks most."
    rows_by_model: dict[str, int] = defaultdict(int)
    for row in select(results, subsampled=True):
        model = row["model"].removesuffix("_rounded")
        rows_by_model[model] = max(rows_by_model[model], row["trained_rows"])
    models_by_rows = defaultdict(list)
    for model, rows in sorted(rows_by_model.items()):
        models_by_rows[rows].append(model)
    if models_by_rows:
        parts = [f"{', '.join(models)} to {rows:,}" for rows, models in sorted(models_by_rows.items())]
        yield f"Training rows were subsampled: {'; '.join(parts)}."

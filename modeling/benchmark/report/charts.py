"""Draws the report's charts as SVG.

The blend is our own model. The charts on augmentation, profiles and TabNet repeat Ahmed et al. (2025), and
the chart on the FFNN's L2 penalty λ repeats Rashid and Diyanat (2025).
"""

import base64
import io
import warnings
from collections.abc import Callable
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from modeling.benchmark.document import BenchmarkRow, MetricName
from modeling.benchmark.experiments import demographic_augmentation, ffnn_mrmr
from modeling.benchmark.results import select
from modeling.benchmark.run import BenchmarkRun
from modeling.benchmark.splits import subsample
from modeling.chart_style import BLUE, GREY, ORANGE, STYLE

_MAX_POINTS = 1500
_MAX_BARS = 12
_MAX_LABEL_LENGTH = 28
_LIGHT_BLUE = "#8fbce6"
_REGRESSORS = demographic_augmentation.EXPERIMENT


class _BarSeries(NamedTuple):
    """One colour of bars in the chart on augmentation, and the results that it shows."""

    label: str
    colour: str
    experiment: str
    split: str
    augmented: bool


_AUGMENTATION_BARS = (
    _BarSeries("original, by session", GREY, _REGRESSORS, "session", augmented=False),
    _BarSeries("augmented, by session", BLUE, _REGRESSORS, "session", augmented=True),
    _BarSeries(
        "augmented, by session, judged on the real MOS",
        _LIGHT_BLUE,
        demographic_augmentation.ON_REAL,
        "session",
        augmented=True,
    ),
    _BarSeries("augmented, the paper's protocol", ORANGE, _REGRESSORS, "paper", augmented=True),
)
_AUGMENTATION_METRICS: dict[MetricName, str] = {"rmse": "RMSE", "mae": "MAE", "r2": "R²"}


def draw_charts(benchmark: BenchmarkRun) -> dict[str, str]:
    """Returns each chart that the data allows as a data URL, under the name that the template knows it by."""
    drawings: dict[str, Callable[[BenchmarkRun, Figure], None]] = {
        "predictions": _draw_predictions,
        "importance": _draw_importance,
        "sweeps": _draw_sweeps,
        "masks": _draw_masks,
    }
    if benchmark.synthetic is not None:
        drawings |= {"augmentation": _draw_augmentation, "profiles": _draw_profiles}
    urls = {}
    # The browser draws the text, so a letter that matplotlib's font lacks does no harm.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        for name, draw in drawings.items():
            canvas, file = Figure(figsize=(10, 3.4), layout="constrained"), io.BytesIO()
            draw(benchmark, canvas)
            canvas.savefig(file, format="svg", dpi=130, metadata={"Date": None})
            urls[name] = "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
    return urls


def _draw_predictions(benchmark: BenchmarkRun, canvas: Figure) -> None:
    """Plots predicted against true scores: of our blend, and of TabNet on two splits.

    One split is by session. The other is the paper's, which trains on copies of the test sessions.
    """
    results, scale = benchmark.document["results"], benchmark.data.scale
    augmented = benchmark.synthetic is not None
    tabnet = select(results, experiment=_REGRESSORS, model="tabnet", augmented=augmented)
    tabnet_name = "TabNet, augmented" if augmented else "TabNet"
    panels = {
        "Our blend, by session": select(results, experiment="ours", model="blend", split="session")[0],
        f"{tabnet_name}, by session": select(tabnet, split="session")[0],
        f"{tabnet_name}, the paper's protocol": select(tabnet, split="paper")[0],
    }
    all_axes = canvas.subplots(1, 3, sharex=True, sharey=True)
    for axes, (title, result) in zip(all_axes, panels.items(), strict=True):
        outcome = benchmark.outcomes[results.index(result)]
        rows = subsample(np.arange(len(outcome.rows)), _MAX_POINTS, seed=0)
        colour = ORANGE if result["split"] == "paper" else BLUE
        axes.scatter(
            outcome.true[rows], outcome.predicted[rows], s=9, c=colour, alpha=0.45, lw=0, rasterized=True
        )
        axes.plot([scale.low, scale.high], [scale.low, scale.high], color=GREY, lw=1)
        axes.set(title=title, xlabel="true", ylabel="predicted")
        axes.label_outer()


def _draw_augmentation(benchmark: BenchmarkRun, canvas: Figure) -> None:
    """Draws four bars for each regressor, in a panel for each metric."""
    results = benchmark.document["results"]
    canvas.set_figheight(5)
    panels = canvas.subplots(1, 3, sharey=True)
    for axes, (metric, title) in zip(panels, _AUGMENTATION_METRICS.items(), strict=True):
        for number, bars in enumerate(_AUGMENTATION_BARS):
            rows = select(results, experiment=bars.experiment, split=bars.split, augmented=bars.augmented)
            # The four bars are 0.2 apart, and centred on the model's tick.
            positions = np.arange(len(rows)) + (number - 1.5) / 5
            lengths = [row[metric] or 0 for row in rows]
            axes.barh(positions, lengths, height=0.2, color=bars.colour, label=bars.label)
        # The axis ends just past the error of predicting the mean, so that one very bad model does not shrink
        # the other bars.
        mean_error = select(rows, model="mean")[0][metric] or 0
        axes.set(title=title, xlim=(0, 1 if metric == "r2" else 1.25 * mean_error))
        axes.set_yticks(range(len(rows)), [row["model"] for row in rows])
    panels[0].invert_yaxis()
    canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _draw_profiles(benchmark: BenchmarkRun, canvas: Figure) -> None:
    """Draws the correlation of each impact factor with the real MOS and with each profile's score."""
    factors, synthetic = benchmark.data.factors, benchmark.synthetic
    assert factors is not None
    assert synthetic is not None
    scores = synthetic.pivot(index="row", columns="profile", values="mos")
    scores.insert(0, "real MOS", benchmark.data.mos, allow_duplicates=True)
    varying = factors.loc[:, factors.nunique() > 1]
    for axes, name in zip(canvas.subplots(1, factors.shape[1], sharey=True), factors, strict=True):
        axes.set(title=name, xlim=(-1.5, 1.5), xticks=[-1, 0, 1])
        if name in varying:
            colours = [GREY] + [BLUE] * (scores.shape[1] - 1)
            correlations = scores.corrwith(factors[name])
            axes.bar_label(axes.barh(correlations.index, correlations, color=colours), fmt="%.2f", padding=2)
    canvas.axes[0].invert_yaxis()


def _draw_sweeps(benchmark: BenchmarkRun, canvas: Figure) -> None:
    """Plots the FFNN's accuracy and RMSE against λ, under the paper's protocol."""
    results = benchmark.document["results"]
    panels = {"ffnn_classifier": "Accuracy of the classifier", "ffnn_regressor": "RMSE of the regressor"}
    for axes, (model, title) in zip(canvas.subplots(1, 2), panels.items(), strict=True):
        for experiment, colour in zip(ffnn_mrmr.EXPERIMENTS, (BLUE, ORANGE, GREY), strict=True):
            for row in select(results, experiment=experiment, model=model, split="paper"):
                sweep = pd.DataFrame(row["sweep"])
                axes.plot(
                    sweep["l2"], sweep["validation"], "o-", ms=3, color=colour, label=f"{experiment}, folds"
                )
                axes.plot(sweep["l2"], sweep["held_out"], ":", color=colour, label=f"{experiment}, held out")
        axes.set(title=title, xlabel="λ", xscale="log")
        axes.set_xticks([0.001, 0.005, 0.01, 0.05], ["0.001", "0.005", "0.01", "0.05"])
        axes.minorticks_off()
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside right center")


def _draw_importance(benchmark: BenchmarkRun, canvas: Figure) -> None:
    _draw_feature_bars(canvas, benchmark.document["results"], "permutation", "rise in RMSE when shuffled")


def _draw_masks(benchmark: BenchmarkRun, canvas: Figure) -> None:
    _draw_feature_bars(canvas, benchmark.document["results"], "mask", "mean attention")


def _draw_feature_bars(canvas: Figure, results: list[BenchmarkRow], measure: str, axis_label: str) -> None:
    """Draws the most important features by one measure, in a panel for each model that has it."""
    rows = [row for row in results if measure in row.get("importance", {})]
    for axes, row in zip(canvas.subplots(1, len(rows)), rows, strict=True):
        importance = row["importance"][measure]
        names = list(importance)[:_MAX_BARS]
        labels = [_shortened(name) for name in names]
        axes.barh(range(len(names)), [importance[name] for name in names], color=BLUE, tick_label=labels)
        title = f"{row['model']}, augmented" if row["augmented"] else row["model"]
        axes.set(title=title, xlabel=axis_label)
        axes.locator_params(axis="x", nbins=4)  # More labels, each with several decimals, would touch.
        axes.invert_yaxis()


def _shortened(name: str) -> str:
    """Keeps a long name's end, which is where the levels of one feature differ."""
    return name if len(name) <= _MAX_LABEL_LENGTH else f"…{name[1 - _MAX_LABEL_LENGTH :]}"

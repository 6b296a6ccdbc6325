"""The report's charts, as SVG."""

import base64
import io
import warnings
from collections.abc import Callable

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from modeling.benchmark.experiments import demographic_augmentation, ffnn_mrmr
from modeling.benchmark.results import Row, select
from modeling.benchmark.run import Benchmark
from modeling.benchmark.splits import thinned
from modeling.chart_style import BLUE, GREY, ORANGE, STYLE

_MOST_POINTS, _MOST_BARS = 1500, 12


def charts(benchmark: Benchmark) -> dict[str, str]:
    """Each as a data address. Those that the data does not allow are left out."""
    drawings: list[Callable[[Benchmark, Figure], None]] = [predictions, importance, sweeps, masks]
    if benchmark.synthetic is not None:
        drawings += [augmentation, profiles]
    found = {}
    # The browser draws the text, so a letter that matplotlib's font lacks does no harm.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        for draw in drawings:
            canvas, file = Figure(figsize=(10, 3.4), layout="constrained"), io.BytesIO()
            draw(benchmark, canvas)
            canvas.savefig(file, format="svg", dpi=130, metadata={"Date": None})
            found[draw.__name__] = "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
    return found


def predictions(benchmark: Benchmark, canvas: Figure) -> None:
    augmented, scale = benchmark.synthetic is not None, benchmark.data.scale
    how = ", augmented" * augmented
    wanted = {
        ("ours", "blend", "session", False): "Our blend, by session",
        (demographic_augmentation.EXPERIMENT, "tabnet", "session", augmented): f"TabNet{how}, by session",
        (
            demographic_augmentation.EXPERIMENT,
            "tabnet",
            "paper",
            augmented,
        ): f"TabNet{how}, the paper's protocol",
    }
    keys = [(r["experiment"], r["model"], r["split"], r["augmented"]) for r in benchmark.document["results"]]
    for axes, (key, title) in zip(
        canvas.subplots(1, 3, sharex=True, sharey=True), wanted.items(), strict=True
    ):
        outcome = benchmark.outcomes[keys.index(key)]
        rows = thinned(np.arange(len(outcome.rows)), _MOST_POINTS, seed=0)
        colour = ORANGE if key[2] == "paper" else BLUE
        axes.scatter(
            outcome.true[rows], outcome.predicted[rows], 9, colour, alpha=0.45, lw=0, rasterized=True
        )
        axes.plot([scale.low, scale.high], [scale.low, scale.high], color=GREY, lw=1)
        axes.set(title=title, xlabel="true", ylabel="predicted")
        axes.label_outer()


def augmentation(benchmark: Benchmark, canvas: Figure) -> None:
    results = benchmark.document["results"]
    bars = {
        "original, by session": (demographic_augmentation.EXPERIMENT, "session", False, GREY),
        "augmented, by session": (demographic_augmentation.EXPERIMENT, "session", True, BLUE),
        "augmented, by session, judged on the real MOS": (
            demographic_augmentation.ON_REAL,
            "session",
            True,
            "#8fbce6",
        ),
        "augmented, the paper's protocol": (demographic_augmentation.EXPERIMENT, "paper", True, ORANGE),
    }
    canvas.set_figheight(5)
    panels = canvas.subplots(1, 3, sharey=True)
    for axes, (name, title) in zip(panels, {"rmse": "RMSE", "mae": "MAE", "r2": "R²"}.items(), strict=True):
        for number, (label, (experiment, split, augmented, colour)) in enumerate(bars.items()):
            rows = select(results, experiment=experiment, split=split, augmented=augmented)
            heights = [row[name] or 0 for row in rows]
            axes.barh(np.arange(len(rows)) + (number - 1.5) / 5, heights, 0.2, color=colour, label=label)
        mean = select(rows, model="mean")[0][name]
        axes.set(title=title, xlim=(0, 1 if name == "r2" else 1.25 * mean))
        axes.set_yticks(range(len(rows)), [row["model"] for row in rows])
    panels[0].invert_yaxis()
    canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def profiles(benchmark: Benchmark, canvas: Figure) -> None:
    factors, synthetic = benchmark.data.factors, benchmark.synthetic
    assert factors is not None
    assert synthetic is not None
    scores = synthetic.pivot(index="row", columns="profile", values="mos")
    scores.insert(0, "real MOS", benchmark.data.mos, allow_duplicates=True)
    varying = factors.loc[:, factors.nunique() > 1]
    for axes, name in zip(canvas.subplots(1, factors.shape[1], sharey=True), factors, strict=True):
        axes.set(title=name, xlim=(-1.25, 1.25), xticks=[-1, 0, 1])
        if name in varying:
            colours = [GREY] + [BLUE] * (scores.shape[1] - 1)
            found = scores.corrwith(factors[name])
            axes.bar_label(axes.barh(found.index, found, color=colours), fmt="%.2f", padding=2)
    canvas.axes[0].invert_yaxis()


def sweeps(benchmark: Benchmark, canvas: Figure) -> None:
    panels = {"ffnn_classifier": "Accuracy of the classifier", "ffnn_regressor": "RMSE of the regressor"}
    for axes, (model, title) in zip(canvas.subplots(1, 2), panels.items(), strict=True):
        for experiment, colour in zip(ffnn_mrmr.EXPERIMENTS, (BLUE, ORANGE, GREY), strict=True):
            for row in select(
                benchmark.document["results"], experiment=experiment, model=model, split="paper"
            ):
                sweep = pd.DataFrame(row["sweep"])
                axes.plot(
                    sweep["l2"], sweep["validation"], "o-", ms=3, color=colour, label=f"{experiment}, folds"
                )
                axes.plot(sweep["l2"], sweep["held_out"], ":", color=colour, label=f"{experiment}, held out")
        axes.set(title=title, xlabel="λ", xscale="log")
        axes.set_xticks([0.001, 0.005, 0.01, 0.05], ["0.001", "0.005", "0.01", "0.05"])
        axes.minorticks_off()
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside right center")


def importance(benchmark: Benchmark, canvas: Figure) -> None:
    _bars(canvas, benchmark.document["results"], "permutation", "rise in RMSE when shuffled")


def masks(benchmark: Benchmark, canvas: Figure) -> None:
    _bars(canvas, benchmark.document["results"], "mask", "mean attention")


def _bars(canvas: Figure, results: list[Row], kind: str, meaning: str) -> None:
    rows = [row for row in results if kind in row.get("importance", {})]
    for axes, row in zip(canvas.subplots(1, len(rows)), rows, strict=True):
        names, values = zip(*list(row["importance"][kind].items())[:_MOST_BARS], strict=True)
        axes.barh(range(len(names)), values, color=BLUE, tick_label=[name[-28:] for name in names])
        axes.set(title=row["model"] + ", augmented" * row["augmented"], xlabel=meaning)
        axes.invert_yaxis()

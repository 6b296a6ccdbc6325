"""Judges the extended score and the published models against viewers, leaving out one rated set at a time.

    python -m benchmarks.extended_score DATA_FOLDER

Each set is scored by coefficients that were fitted on the others. A clip's score is its mean picture quality,
and a session's its MOS. Nothing is mapped to a set's ratings. The 95% intervals come from drawing each set's
source videos with replacement, since the versions of one video are not independent.
P.1203 uses its trees if QOELAB_P1203_FOREST names them.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scoring.avqbits.scorer import AvqbitsScorer
from scoring.extended.scorer import ExtendedScorer
from scoring.p1203 import Scorer, load_model
from scoring.p1203.series import Floats, Integers
from scoring.scorers import load_scorer
from scripts.fit_extended import fit, prepare
from scripts.rated_sets import AVT_SETS, RatedSet, read_rated_sets

DRAWS = 1000
EXTENDED = "extended"
PUBLISHED = ("P.1203", "AVQBits 0", "AVQBits 3")
PLCC_MARGIN = 0.02
MODERN_RMSE_TARGET, QP_RMSE_TARGET = 0.55, 0.47


@dataclass(frozen=True)
class Judged:
    """The scores that each model gave a set, with or without QP.

    Attributes:
        draws: The rows of the whole set, followed by those of each draw.
    """

    rated: RatedSet
    has_qp: bool
    scores: dict[str, Floats]
    draws: list[Integers]

    def squared_errors(self, model: str) -> Floats:
        """Returns the mean squared error on the whole set, and on each draw."""
        squares = (self.scores[model] - self.rated.ratings) ** 2
        return np.array([squares[rows].mean() for rows in self.draws])

    def plcc(self, model: str) -> Floats:
        """Returns Pearson's correlation on the whole set, and on each draw."""
        scores, ratings = self.scores[model], self.rated.ratings
        return np.array([np.corrcoef(scores[rows], ratings[rows])[0, 1] for rows in self.draws])


def scores_by(scorer: Scorer, rated: RatedSet) -> Floats:
    results = scorer.score_batch(rated.documents)
    if not rated.are_clips:
        return np.array([result.o46 for result in results])
    pictures: Floats = np.array([result.o22.mean() for result in results])
    if isinstance(scorer, AvqbitsScorer):  # A clip keeps the stretch that a session's O.22 has undone.
        return 1 + (pictures - 1) * 8 / 7
    return pictures


def judge(rated: RatedSet, extended: Scorer, *, has_qp: bool) -> Judged:
    scorers = {EXTENDED: extended, "P.1203": load_scorer("p1203"), "AVQBits 0": load_scorer("avqbits")}
    if has_qp:
        scorers["AVQBits 3"] = load_scorer("avqbits", 3)
    sources = np.array(rated.sources)
    groups = [np.flatnonzero(sources == source) for source in np.unique(sources)]
    picks = np.random.default_rng(list(rated.name.encode())).integers(len(groups), size=(DRAWS, len(groups)))
    draws = [np.arange(len(sources)), *(np.concatenate([groups[index] for index in row]) for row in picks)]
    return Judged(rated, has_qp, {name: scores_by(scorer, rated) for name, scorer in scorers.items()}, draws)


def without_h266(row: Judged) -> Judged:
    """Returns the clips of other codecs, on the same draws."""
    is_kept = np.array([clip["I13"]["segments"][0]["codec"] != "h266" for clip in row.rated.documents])
    return replace(row, draws=[rows[is_kept[rows]] for rows in row.draws])


def with_interval(values: Floats, form: str = ".2f") -> str:
    """Formats the value on the whole set, and the interval of those on the draws."""
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return f"{values[0]:{form}} ({low:{form}} to {high:{form}})"


def print_table(rows: Sequence[Judged]) -> None:
    print("| set | rows | input | RMSE | PLCC | " + " | ".join(PUBLISHED) + " | PLCC less the best |")
    print("|---" * (6 + len(PUBLISHED)) + "|")
    for row in rows:
        on_scale, plcc = row.rated.is_on_scale, {model: row.plcc(model) for model in row.scores}
        cells = [row.rated.name, f"{len(row.rated.ratings):,}", "QP" if row.has_qp else "metadata"]
        cells.append(with_interval(np.sqrt(row.squared_errors(EXTENDED))) if on_scale else "")
        cells.append(with_interval(plcc[EXTENDED]))
        for model in PUBLISHED:
            if model not in plcc:
                cells.append("")
            elif on_scale:
                cells.append(f"{np.sqrt(row.squared_errors(model)[0]):.2f}, {plcc[model][0]:.2f}")
            else:
                cells.append(f"{plcc[model][0]:.2f}")
        best = max((model for model in PUBLISHED if model in plcc), key=lambda model: plcc[model][0])
        gap = plcc[EXTENDED] - plcc[best]
        cells.append(with_interval(gap, "+.3f") + (" missed" if gap[0] < -PLCC_MARGIN else ""))
        print("| " + " | ".join(cells) + " |")


def print_means(
    title: str, rows: Sequence[Judged], figure: Callable[[Sequence[Judged], str], Floats]
) -> None:
    """Prints a figure over several sets, for each model that scored all of them."""
    models = [model for model in (EXTENDED, *PUBLISHED) if all(model in row.scores for row in rows)]
    print(
        f"{title}: " + "; ".join(f"{model} {with_interval(figure(rows, model), '.3f')}" for model in models)
    )


def mean_plcc(rows: Sequence[Judged], model: str) -> Floats:
    return np.asarray(np.mean([row.plcc(model) for row in rows], axis=0))


def pooled_rmse(rows: Sequence[Judged], model: str) -> Floats:
    counts = [len(row.draws[0]) for row in rows]
    return np.asarray(
        np.sqrt(np.average([row.squared_errors(model) for row in rows], axis=0, weights=counts))
    )


def main() -> None:
    """Prints a row for each set with and without QP, and the figures over all sets."""
    parser = argparse.ArgumentParser(
        description="Judge the extended score on sets that it was not fitted on."
    )
    parser.add_argument("data", type=Path, help="the folder of the rated sets")
    sets = read_rated_sets(parser.parse_args().data)
    parts = {rated.name: prepare(rated) for rated in sets if rated.may_fit}
    rows, shifts = [], []
    for rated in sets:
        extended = ExtendedScorer(fit([part for name in parts if name != rated.name for part in parts[name]]))
        rows.append(judge(rated.without_qp(), extended, has_qp=False))
        if (with_qp := rated.with_qp()).documents:
            rows.append(judge(with_qp, extended, has_qp=True))
            shift = rows[-1].scores[EXTENDED] - scores_by(extended, with_qp.without_qp())
            shifts.append(f"{rated.name} {shift.mean():+.2f}")

    print(f"P.1203 is {load_model().name}. The published models' cells are RMSE, then PLCC.\n")
    print_table(rows)
    print()
    from_metadata, from_qp = [row for row in rows if not row.has_qp], [row for row in rows if row.has_qp]
    modern = [row for row in from_metadata if row.rated.name in AVT_SETS]
    print_means(f"RMSE on modern clips from metadata (target {MODERN_RMSE_TARGET})", modern, pooled_rmse)
    playable = [without_h266(row) for row in modern]
    print_means("The same without H.266, which no browser plays", playable, pooled_rmse)
    modern_with_qp = [row for row in from_qp if row.rated.name in AVT_SETS]
    title = f"RMSE on modern clips with QP (target {QP_RMSE_TARGET}, for bitrates that follow the content)"
    print_means(title, modern_with_qp, pooled_rmse)
    print_means("Mean PLCC from metadata", from_metadata, mean_plcc)
    print_means("Mean PLCC with QP", from_qp, mean_plcc)
    print(f"Mean change of the extended score when it is given QP: {', '.join(shifts)}")


if __name__ == "__main__":
    main()

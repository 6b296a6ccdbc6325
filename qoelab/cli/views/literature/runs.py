"""Prints how an extraction, a fine-tuning or an evaluation went.

An extraction has language models read records (QoS-QoE relationships) from papers. A fine-tuning trains an
adapter, which is a small set of LoRA weights, on chat examples called instances.
"""

from collections import Counter
from pathlib import Path

from modeling.literature.results import ExtractionReport, PaperResult
from modeling.literature.tuning.card import AdapterCard
from modeling.literature.tuning.results import EvaluationReport, TaskMetrics
from qoelab.cli.terminal import out, print_lines
from qoelab.cli.views.tables import plain_table
from qoelab.wording.keywords import with_flags
from qoelab.wording.values import counted, number, plain

_MIN_USEFUL_STEPS = 10
_TASK_TITLES = {"qos_to_qoe": "QoS to QoE", "qoe_to_qos": "QoE to QoS"}
_OBSERVED_ORIGINS = {"measured", "source"}


def print_paper(paper: PaperResult) -> None:
    """Prints a line on what one paper gave, and a line for each of its faults."""
    if paper["reason"]:
        outcome = f"{paper['state']}: {with_flags(paper['reason'])}"
    elif paper["records"]:
        statuses = Counter(paper["records"].values())
        outcome = ", ".join(f"{count} {status}" for status, count in statuses.items())
    elif paper["faults"]:
        outcome = "no record"
    else:
        outcome = "no relationship found"
    print_lines(f"{paper['file']}: {outcome}", *(f"  {with_flags(fault)}" for fault in paper["faults"]))


def print_extraction(report: ExtractionReport) -> None:
    """Prints what an extraction cost, and where to find the records that need a person's review."""
    replies = report["replies"]
    print_lines(
        f"{replies['new']:,} new replies with {replies['tokens']:,} tokens,"
        f" and {replies['cached']:,} from the cache."
    )
    if any("pending" in paper["records"].values() for paper in report["papers"]):
        print_lines("`qoelab literature queue` lists the pending records.")


def print_tuning(card: AdapterCard, folder: Path) -> None:
    """Prints what an adapter was trained on, and how its loss fell."""
    steps = len(card.losses)
    print_lines(
        f"Tuned {card.base_model} on {counted(card.instances, 'instance')}"
        f" in {counted(steps, 'step')}: {card.seconds:,.0f} s on {card.device}.",
        f"The loss went from {card.losses[0]:.3f} to {card.losses[-1]:.3f}.",
    )
    if card.too_long:
        print_lines(f"{card.too_long:,} more were too long, and left out.")
    if steps < _MIN_USEFUL_STEPS:
        print_lines("So few steps teach little; a smaller --batch-size makes more.")
    print_lines(f"`qoelab literature evaluate {folder}` judges it on what was held out.")


def print_evaluation(report: EvaluationReport) -> None:
    """Prints a table of the models for each task, and the cautions that apply."""
    for task, title in _TASK_TITLES.items():
        if rows := [row for row in report["results"] if row["task"] == task]:
            _print_task(title, rows)
    origins = ", ".join(f"{count:,} {origin}" for origin, count in report["origins"].items())
    print_lines(
        f"From {counted(report['records'], 'record')}, split by {report['split']}.",
        f"The answers' origins: {origins}.",
        "What is not answered counts as wrong, and as 100% off.",
    )
    for model, count in report["refused"].items():
        if count:
            print_lines(f"{model} could not take {count:,} questions.")
    if any(origin not in _OBSERVED_ORIGINS for origin in report["origins"]):
        print_lines("Caution: some answers were never observed; --origin measured leaves those out.")
    if report["split"] == "instance":
        print_lines("Caution: split by instance, training shows a model the answers of the test.")


def _print_task(title: str, rows: list[TaskMetrics]) -> None:
    table = plain_table(f"{title}, {counted(rows[0]['instances'], 'instance')}")
    for heading in ("answered", "MAPE", "median", "Accuracy@δ", "accuracy", "macro-F1"):
        table.add_column(heading, justify="right")
    for row in rows:
        percentages = (
            row["answered_pct"],
            row["mape_pct"],
            row["median_ape_pct"],
            row["accuracy_at_delta_pct"],
            row["accuracy_pct"],
            row["macro_f1_pct"],
        )
        table.add_row(plain(row["model"]), *(number(value, 1, "%") for value in percentages))
    out.print(table, "")

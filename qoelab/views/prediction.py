"""Predictions: one in words, or what there is to say about a table of them."""

import json
from typing import Any

from modeling.prediction.request import Answers
from qoelab.terminal import err, out, plain, print_json, say
from qoelab.views.listing import plain_table


def print_prediction(answer: dict[str, Any]) -> None:
    about = answer["model"]
    whose = "This viewer's rating" if about["own_ratings"] else "MOS"
    whose += f" for {about['profile']}" * bool(about["profile"])
    out.print(
        plain(f"{whose} {answer['mos']:.2f} (90%: {answer['mos_low']:.2f} to {answer['mos_high']:.2f})"),
        style="bold",
    )
    table = plain_table("driven by", "at", "from the average session")
    for driver in answer["drivers"]:
        table.add_row(plain(driver["name"]), _value(driver["value"]), f"{driver['effect']:+.2f}")
    out.print(table)
    say(*map(outside_text, answer["outside"]), *_about(about))


def outside_text(figure: dict[str, Any]) -> str:
    seen = ", ".join(figure.get("levels", ())) or f"{_value(figure['least'])} to {_value(figure['greatest'])}"
    return f"Caution: {figure['name']} is {_value(figure['value'])}, outside what was measured ({seen})."


def print_rows_as_json(answers: Answers) -> None:
    rows = answers.table.to_json(
        orient="records", date_format="iso", double_precision=15, default_handler=str
    )
    print_json({"model": answers.about, "rows": json.loads(rows)})


def print_remarks(answers: Answers) -> None:
    added, lines = answers.added, _about(answers.about)
    if count := added["outside_range"].ne("").sum():
        lines.append(
            f"Caution: {count:,} of {len(added):,} rows lie outside what was measured; see outside_range."
        )
    if count := added["predicted_mos"].isna().sum():
        lines.append(f"{count:,} of {len(added):,} rows have no answer; see lacking.")
    for line in lines:
        err.print(plain(line), soft_wrap=True)


def _about(about: dict[str, Any]) -> list[str]:
    name = f"The model {about['file']} was" if about["file"] else "A model was"
    fitted = f"{name} fitted on {about['sessions']:,} sessions of {about['data']}"
    return [f"{fitted}, with a scale of {about['scale'][0]:g} to {about['scale'][1]:g}.", *about["notes"]]


def _value(value: float | str) -> str:
    return plain(value) if isinstance(value, str) else f"{value:,.6g}"

"""Records: a line each, one in full, and their overview."""

import json
from collections.abc import Sequence
from typing import Any

from modeling.literature.search import PANELS
from qoelab.terminal import out, plain, say
from qoelab.views.listing import plain_table
from storage.literature.entries import Round, StoredRecord
from storage.literature.record import SIDES, Record

_MOST_BARS, _BAR = 9, 30
_MOST_POINTS = 40


def counted(count: int, what: str) -> str:
    return f"{count:,} {what}{'s' * (count != 1)}"


def print_records(records: Sequence[Record]) -> None:
    table = plain_table("id", "year", "QoS", "QoE", "setting")
    table.columns[0].no_wrap = True
    for record in records:
        lists = (
            record.qos_parameter,
            record.qoe_parameter,
            record.protocol + record.network_type + record.device_type,
        )
        table.add_row(plain(record.id), str(record.year or "-"), *(plain(", ".join(each)) for each in lists))
    if records:
        out.print(table)
    say(f"{counted(len(records), 'record')}." if records else "No record matches.")


def print_queue(entries: Sequence[StoredRecord]) -> None:
    table = plain_table("id", "rating", "relationship", "why")
    table.columns[0].no_wrap = True
    for entry in entries:
        last = entry.rounds[-1] if entry.rounds else Round(reviews=(), problems=(), decision="revise")
        why = "; ".join(last.problems) or "; ".join(review.comment for review in last.reviews)
        ratings = ", ".join(str(review.rating) for review in last.reviews)
        table.add_row(
            plain(entry.record.id), ratings, plain(entry.record.relationship[:160]), plain(why[:160])
        )
    if entries:
        out.print(table)
    say(
        f"{counted(len(entries), 'record')}."
        + " `show` gives each, and `edit`, `accept` and `reject` decide." * bool(entries)
    )


def print_entry(entry: StoredRecord, problems: Sequence[str]) -> None:
    record = entry.record
    out.print(
        plain(f"{record.id} ({entry.status}, labels: {record.labelling})"), style="bold", soft_wrap=True
    )
    say(*record.relationship.splitlines(), "")
    for name in (
        *("description", "source", "quote", "year", "venue", "scenario"),
        *("protocol", "network_type", "device_type", "video_type", "user_preference"),
    ):
        if value := getattr(record, name):
            say(f"{name}: {', '.join(value) if isinstance(value, tuple) else value}")
    say("")
    _print_parameters(record)
    _print_points(record)
    for number, each in enumerate(entry.rounds, start=1):
        out.print(f"\nReview {number}: {each.decision}", style="bold")
        say(
            *(
                f"{r.model}: {r.rating} of 10, confidence {r.confidence} of 5. {r.comment}"
                for r in each.reviews
            )
        )
        say(*(f"Problem: {problem}" for problem in each.problems))
    if entry.paper_id:
        say(
            "",
            f"It fails the check against its paper: {'; '.join(problems)}."
            if problems
            else "It passes the check against its paper.",
        )


def print_overview(overview: dict[str, Any]) -> None:
    points = ", ".join(f"{count:,} {origin}" for origin, count in overview["points"].items())
    say(f"{counted(overview['records'], 'record')}. History points by origin: {points or 'none'}.")
    for name, title in PANELS.items():
        table, bars = plain_table(title, "records", "share", ""), overview["panels"][name]
        for bar in bars[:_MOST_BARS]:
            drawn = "\N{FULL BLOCK}" * round(_BAR * bar["share"])
            table.add_row(plain(bar["value"][:40]), f"{bar['records']:,}", f"{bar['share']:.1%}", drawn)
        out.print("", table)
        say(*[f"and {len(bars) - _MOST_BARS:,} more"] * (len(bars) > _MOST_BARS))


def _print_parameters(record: Record) -> None:
    table = plain_table("", "parameter", "symbol", "range", "definition")
    table.columns[1].no_wrap = True
    letters = {name: letter for letter, name in record.symbols.items()}
    for side, title in zip(SIDES, ("QoS", "QoE"), strict=True):
        names, definitions = (
            getattr(record, f"{side}_parameter"),
            getattr(record, f"{side}_parameter_definition"),
        )
        if isinstance(definitions, list):
            definitions = (
                dict(zip(names, definitions, strict=True))
                if len(names) == len(definitions)
                else {names[0]: definitions}
            )
        for name in names:
            ends = " to ".join(f"{end:,g}" for end in record.ranges.get(name, ()))
            text = definitions.get(name, "")
            text = text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
            table.add_row(title, name, letters.get(name, ""), ends, plain(text))
    for name in (name for name in record.ranges if name not in record.parameters):
        table.add_row("", name, "", " to ".join(f"{end:,g}" for end in record.ranges[name]), "A condition.")
    out.print(table)


def _print_points(record: Record) -> None:
    shown = record.history_log[:_MOST_POINTS]
    columns = list(
        dict.fromkeys((side, name) for side in SIDES for point in shown for name in point.side(side))
    )
    table = plain_table(*(name for _, name in columns), "origin")
    for point in shown:
        table.add_row(*(plain(point.side(side).get(name, "")) for side, name in columns), point.origin)
    if shown:
        out.print("", table)
    say(*[f"and {len(record.history_log) - len(shown):,} more"] * (len(shown) < len(record.history_log)))

"""What a HAR or a manifest holds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Table

from qoelab.terminal import out, plain
from qoelab.views.listing import number

Report = Mapping[str, Any]


def print_inspection(report: Report) -> None:
    if report["format"] == "har":
        _print_log(report)
    else:
        _print_manifest(report)
    for note in report["notes"]:
        out.print(plain(note))


def _print_log(report: Report) -> None:
    downloads = report["downloads"]
    exporter = report["exporter"] or "an unnamed exporter"
    out.print(plain(f"HAR from {exporter}. Entries: {report['entries']}. Media segments: {len(downloads)}."))
    groups = defaultdict(list)
    for each in downloads:
        what = f"{each['height']}p" if each["height"] else each["kind"] or "unknown"
        groups[each["role"], what, each["matched_by"]].append(each)
    rows = []
    for key, group in groups.items():
        complete = [each for each in group if each["complete"]]
        about = "~" * any(each["duration_estimated"] for each in complete)
        size = _total(each["bytes"] for each in complete)
        counts = (str(len(complete)), str(len(group) - len(complete)))
        length = about + number(_total(each["duration_s"] for each in complete), 1, " s")
        rows.append((*key, *counts, length, number(size and size / 1e6, 2, " MB")))
    _print_table(("role", "holds", "matched by", "complete", "aborted", "length", "size"), rows)


def _print_manifest(report: Report) -> None:
    length = "live" if report["live"] else number(report["duration_s"], 1, " s")
    out.print(f"Manifest: {report['format']}. Renditions: {len(report['renditions'])}. Length: {length}.")
    rows = [
        (
            each["kind"] or "unknown",
            f"{each['width'] or '?'}x{each['height']}" if each["height"] else "-",
            f"{each['fps']:.5g}" if each["fps"] else "-",
            ", ".join(each["codecs"]) or "-",
            number(each["bandwidth_kbps"]),
            "endless" if each["template"] else number(len(each["segments"]) or None),
            number(sum(segment["role"] == "ad" for segment in each["segments"]) or None),
            each["name"] or "-",
        )
        for each in report["renditions"]
    ]
    _print_table(("kind", "picture", "fps", "codecs", "kbit/s", "segments", "ads", "name"), rows)


def _total(values: Iterable[float | None]) -> float | None:
    listed = list(values)
    return sum(filter(None, listed)) if listed and None not in listed else None


def _print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, overflow="fold", no_wrap=heading not in ("name", "codecs"))
    for row in rows:
        table.add_row(*map(plain, row))
    if rows:
        out.print(table)

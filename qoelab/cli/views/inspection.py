"""Prints what a HAR or a manifest holds."""

from collections import defaultdict
from collections.abc import Sequence

from collector.har_import.inspection import (
    InspectedDownload,
    InspectedHar,
    InspectedManifest,
    InspectedRendition,
)
from qoelab.cli.terminal import out
from qoelab.cli.views.tables import plain_table
from qoelab.wording.values import number, plain

_WRAPPED_COLUMNS = ("name", "codecs")


def print_inspection(report: InspectedHar | InspectedManifest) -> None:
    """Prints a HAR's downloads in groups, or a manifest's renditions, and then the notes."""
    if report["format"] == "har":
        _print_har(report)
    else:
        _print_manifest(report)
    for note in report["notes"]:
        out.print(plain(note))


def _print_har(har: InspectedHar) -> None:
    downloads = har["downloads"]
    exporter = har["exporter"] or "an unnamed exporter"
    out.print(plain(f"HAR from {exporter}. Entries: {har['entries']}. Media segments: {len(downloads)}."))
    groups = defaultdict(list)
    for download in downloads:
        contents = f"{download['height']}p" if download["height"] else download["kind"] or "unknown"
        groups[download["role"], contents, download["matched_by"]].append(download)
    rows = [(*key, *_total_cells(group)) for key, group in groups.items()]
    _print_table(("role", "holds", "matched by", "complete", "aborted", "length", "size"), rows)


def _total_cells(downloads: list[InspectedDownload]) -> list[str]:
    """Returns how many downloads were complete and aborted, and the length and size of the complete ones."""
    complete = [download for download in downloads if download["complete"]]
    length = number(_total([download["duration_s"] for download in complete]), 1, " s")
    if any(download["duration_estimated"] for download in complete):
        length = f"~{length}"
    size_bytes = _total([download["bytes"] for download in complete])
    size = number(None if size_bytes is None else size_bytes / 1e6, 2, " MB")
    return [str(len(complete)), str(len(downloads) - len(complete)), length, size]


def _total(values: Sequence[float | None]) -> float | None:
    """Returns the sum, or None if there are no values or any is unknown."""
    known = [value for value in values if value is not None]
    return sum(known) if known and len(known) == len(values) else None


def _print_manifest(manifest: InspectedManifest) -> None:
    renditions = manifest["renditions"]
    length = "live" if manifest["live"] else number(manifest["duration_s"], 1, " s")
    out.print(f"Manifest: {manifest['format']}. Renditions: {len(renditions)}. Length: {length}.")
    rows = [_rendition_cells(rendition) for rendition in renditions]
    _print_table(("kind", "picture", "fps", "codecs", "kbit/s", "segments", "ads", "name"), rows)


def _rendition_cells(rendition: InspectedRendition) -> list[str]:
    segments = rendition["segments"]
    ad_count = sum(segment["role"] == "ad" for segment in segments)
    return [
        rendition["kind"] or "unknown",
        f"{rendition['width'] or '?'}x{rendition['height']}" if rendition["height"] else "-",
        f"{rendition['fps']:.5g}" if rendition["fps"] else "-",
        ", ".join(rendition["codecs"]) or "-",
        number(rendition["bandwidth_kbps"]),
        "endless" if rendition["template"] else number(len(segments) or None),
        number(ad_count or None),
        rendition["name"] or "-",
    ]


def _print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if not rows:
        return
    table = plain_table()
    for heading in headings:
        table.add_column(heading, overflow="fold", no_wrap=heading not in _WRAPPED_COLUMNS)
    for row in rows:
        table.add_row(*(plain(cell) for cell in row))
    out.print(table)

"""Reads throughput traces, which record a link's rate over time.

There are four formats, distinguished by their content: JSON, that of the Mahimahi link emulator, logs of the
G-NetTrack drive-test app, and two columns of time and rate. docs/lab.md describes them. The parsers raise a
ValueError with the cause, to which `read_trace` adds the file's name.
"""

import csv
import json
import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources.abc import Traversable
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median

from collector.errors import PlanError
from collector.lab.links.trace_units import check_plausible, merge_heading_rows, names_a_unit, unit_factors
from storage.files.lines import non_blank_lines
from storage.files.reading import (
    check_values,
    count_values,
    describe_error,
    explain_errors,
    open_text,
    read_text,
)
from storage.lab import Steps

MAX_BYTES = 50_000_000
MAX_LINES = 1_000_000
# Mahimahi has a line for each packet, and its lines are counted instead of kept.
MAX_MAHIMAHI_LINES = 10_000_000
MAX_JSON_VALUES = 4_000_000
MAX_KBPS = 10_000_000

_MIN_STEP_S = 0.001
_MAX_LATENCY_MS = 2000
_FORMAT_SAMPLE_LINES = 1000
_MAHIMAHI_PACKET_KILOBITS = 12  # 1,500 bytes
_MAHIMAHI_STEP_MS = 100
_MAHIMAHI_MAX_MS = 86_400_000  # a day
_NOT_A_TRACE = re.compile(r"[._]|(readme|licen[cs]e|source)(\.\w+)?$|.*\.md$", re.IGNORECASE)
_STARTS_LIKE_A_NUMBER = re.compile(r"[-+.]?\d.*")

NumberedLine = tuple[int, str]


@dataclass(frozen=True)
class Trace:
    """A recorded rate, as steps of (seconds, kbit/s). Only the JSON format can give `rtt_ms`."""

    name: str
    steps: Steps
    rtt_ms: float | None = None


def find_traces(path: Path) -> list[Traversable]:
    """Returns the file at `path`, or all trace files below that folder. The path may lead into a zip file.

    Raises:
        PlanError: There are none.
    """
    files = _list_files(_enter_zip_file(path))
    if not files:
        raise PlanError(f"there is no trace at {path}")
    return files


def read_trace(file: Traversable) -> Trace:
    """Reads a trace in any of the formats, or raises a PlanError that names the file and the cause."""
    with explain_errors(f"the trace {file}", PlanError):
        try:
            trace = _parse(file)
        except (OverflowError, RuntimeError) as error:  # RuntimeError: an encrypted or unsupported zip file
            raise ValueError(describe_error(error)) from None
        for seconds, kbps in trace.steps:
            if not (_MIN_STEP_S <= seconds < math.inf and 0 <= kbps <= MAX_KBPS):
                raise ValueError("its steps must last 1 ms or more, at 0 to 10 Gbit/s; are its units right?")
        if not any(kbps for _, kbps in trace.steps):
            raise ValueError("it carries nothing")
    return trace


def _enter_zip_file(path: Path) -> Traversable:
    """Returns what a path such as traces.zip/lte names inside the zip file, or else the path itself."""
    for archive in (path, *path.parents):
        if archive.suffix.lower() == ".zip" and archive.is_file():
            if not zipfile.is_zipfile(archive):
                raise PlanError(f"{archive} is not a zip file")
            root = zipfile.Path(archive)
            inner_parts = path.relative_to(archive).parts
            return root.joinpath(*inner_parts) if inner_parts else root
    return path


def _list_files(path: Traversable) -> list[Traversable]:
    if isinstance(path, Path) and path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        path = zipfile.Path(path)
    if not path.is_dir():
        return [path] if path.is_file() else []
    files = []
    for child in sorted(path.iterdir(), key=lambda child: child.name):
        if not _NOT_A_TRACE.match(child.name):
            files += _list_files(child)
    return files


def _parse(file: Traversable) -> Trace:
    with open_text(file, MAX_BYTES) as source:
        lines = non_blank_lines(source, MAX_BYTES)
        first_lines = list(islice(lines, _FORMAT_SAMPLE_LINES))
        first_text = first_lines[0][1] if first_lines else ""
        is_json = first_text.lstrip().startswith(("[", "{"))
        if not is_json:
            return Trace(file.name, _parse_lines(first_lines, chain(first_lines, lines)))
    text = read_text(file, MAX_BYTES)
    check_values(count_values(text), MAX_JSON_VALUES)
    return _parse_json(file.name, json.loads(text))


def _parse_lines(first_lines: Sequence[NumberedLine], lines: Iterator[NumberedLine]) -> Steps:
    """Parses all `lines`, in the format that the `first_lines` of them show."""
    first_values = [line for _, line in _without_empty_rows(first_lines) if not line.startswith("#")]
    if first_values and all(line.isdecimal() for line in first_values):
        return _parse_mahimahi(_without_empty_rows(_limited(lines, MAX_MAHIMAHI_LINES)))
    rows = list(_without_empty_rows(_limited(lines, MAX_LINES)))
    if rows and "dl_bitrate" in rows[0][1].lower():
        return _parse_drive_test(rows)
    return _parse_two_columns(rows)


def _limited(lines: Iterator[NumberedLine], max_lines: int) -> Iterator[NumberedLine]:
    yield from islice(lines, max_lines)
    if next(lines, None):
        raise ValueError(f"it is over the limit of {max_lines:,} lines")


def _without_empty_rows(lines: Iterable[NumberedLine]) -> Iterator[NumberedLine]:
    """Skips the rows of empty cells that a spreadsheet writes."""
    return ((number, line.strip()) for number, line in lines if line.strip('",; \t\n'))


def _parse_json(name: str, entries: object) -> Trace:
    rule = "as JSON it must be a list of {duration_ms, bandwidth_kbps, latency_ms}"
    if not isinstance(entries, list):
        raise ValueError(rule)
    try:
        steps = tuple(
            (float(entry["duration_ms"]) / 1000, float(entry["bandwidth_kbps"])) for entry in entries
        )
        latencies_ms = [float(entry["latency_ms"]) for entry in entries if "latency_ms" in entry]
    except (KeyError, TypeError, ValueError):
        raise ValueError(rule) from None
    if not all(0 <= latency_ms <= _MAX_LATENCY_MS for latency_ms in latencies_ms):
        raise ValueError(f"latency_ms must be from 0 to {_MAX_LATENCY_MS:,}")
    return Trace(name, steps, median(latencies_ms) if latencies_ms else None)


def _parse_drive_test(lines: Sequence[NumberedLine]) -> Steps:
    """Parses G-NetTrack's log, which repeats some seconds and has a few out of order."""
    delimiter = _find_delimiter(lines[0][1]) or ","
    rows = csv.DictReader((line.lower() for _, line in lines), delimiter=delimiter)
    kbps_by_time: dict[float, float] = {}
    for (number, _), row in zip(lines[1:], rows, strict=False):
        try:
            moment = datetime.strptime(row["timestamp"], "%Y.%m.%d_%H.%M.%S").replace(tzinfo=UTC)
            if row["dl_bitrate"] != "-":
                kbps_by_time[moment.timestamp()] = float(row["dl_bitrate"])
        except (KeyError, TypeError, ValueError):
            raise ValueError(
                f"line {number} needs a Timestamp like 2020.02.14_12.58.17, and a DL_bitrate"
            ) from None
    return _points_to_steps(sorted(kbps_by_time.items()))


def _parse_mahimahi(lines: Iterable[NumberedLine]) -> Steps:
    """Parses lines that each let one packet through at that millisecond. The last one ends the trace."""
    rule = "one column is read as Mahimahi's: rising milliseconds, up to a day"
    packets_by_step: Counter[int] = Counter()
    last_ms = 0
    for number, line in lines:
        if line.startswith("#"):
            continue
        time_ms = int(line) if line.isdecimal() else None
        if time_ms is None or not last_ms <= time_ms <= _MAHIMAHI_MAX_MS:
            raise ValueError(f"line {number}: {rule}")
        packets_by_step[max(time_ms - 1, 0) // _MAHIMAHI_STEP_MS] += 1
        last_ms = time_ms
    if not last_ms:
        raise ValueError(rule)
    steps = []
    for index, start_ms in enumerate(range(0, last_ms, _MAHIMAHI_STEP_MS)):
        length_ms = min(_MAHIMAHI_STEP_MS, last_ms - start_ms)
        steps.append(
            (length_ms / 1000, packets_by_step[index] * _MAHIMAHI_PACKET_KILOBITS * 1000 / length_ms)
        )
    return tuple(steps)


def _parse_two_columns(lines: Sequence[NumberedLine]) -> Steps:
    """Parses rows of time and rate, in seconds and Mbit/s unless the heading names other units."""
    data_start = next((index for index, (_, line) in enumerate(lines) if _is_data_row(line)), len(lines))
    time_name, rate_name = _column_names([line for _, line in lines[:data_start]]) or ("", "")
    points: list[tuple[float, float]] = []
    for number, line in lines[data_start:]:
        cells = _split_cells(line)
        if line.startswith("#"):
            continue
        if len(cells) != 2:
            raise ValueError(f"line {number}: it must have two columns, time and Mbit/s")
        try:
            time, rate = map(_parse_number, cells)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
        if points and time <= points[-1][0]:
            raise ValueError(f"line {number}: the time must rise from line to line")
        points.append((time, rate))
    to_seconds, to_kbps = unit_factors(time_name, rate_name)
    steps = _points_to_steps([(time * to_seconds, rate * to_kbps) for time, rate in points])
    check_plausible(steps, time_name, rate_name)
    return steps


def _is_data_row(line: str) -> bool:
    if line.startswith("#"):
        return False
    return any(_STARTS_LIKE_A_NUMBER.fullmatch(cell) for cell in _split_cells(line)[:2])


def _column_names(lines: Sequence[str]) -> list[str]:
    """Returns the two names that the lines above the data give, or none.

    A heading row takes precedence over comments. Among comments, the last that names a unit is used, or
    else the first.
    """
    from_rows: list[str] = []
    from_comments: list[str] = []
    for line in lines:
        cells = _split_cells(line)
        if len(cells) != 2:
            continue
        if not line.startswith("#"):
            from_rows = merge_heading_rows(from_rows, cells) if from_rows else cells
        elif not from_comments or any(map(names_a_unit, cells)):
            from_comments = cells
    return from_rows or from_comments


def _split_cells(line: str) -> list[str]:
    line = line.lstrip("# ")
    if delimiter := _find_delimiter(line):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = re.split(r"\s+(?![\s(\[])", line)  # a unit in brackets belongs to the name before it
    return [cell.strip() for cell in cells if cell.strip()]


def _find_delimiter(line: str) -> str | None:
    """Returns the character between a line's cells, or None for white space."""
    if re.fullmatch(r"[\d.,]*\d +\d[\d.,]*", line):  # as in "0,5 1,5", where the commas are decimal
        return None
    return next((delimiter for delimiter in ";\t|," if delimiter in line), None)


def _parse_number(cell: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(f"{cell} could have a decimal comma or a thousands mark; write it with a point")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not a number") from None


def _points_to_steps(points: Sequence[tuple[float, float]]) -> Steps:
    """Holds each (time, rate) until the next time, and the last for as long as the one before."""
    if len(points) < 2:
        raise ValueError("it needs at least two rows of time and rate")
    lengths_s = [round(later - earlier, 6) for (earlier, _), (later, _) in pairwise(points)]
    lengths_s.append(lengths_s[-1])
    return tuple(zip(lengths_s, (kbps for _, kbps in points), strict=True))

"""Reads throughput traces. The format is told by the content, and docs/lab.md lists them."""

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
from collector.lab.links.trace_units import check_plausible, factors, names_a_unit, with_units_row
from storage.files.json_size import check_values, count_values
from storage.files.lines import filled_lines
from storage.files.reading import cause_of, explained, open_text, read_text
from storage.lab import Steps

MAX_BYTES = 50_000_000
MAX_LINES = 1_000_000
# Mahimahi has a line for each packet, and its lines are counted instead of kept.
MAX_MAHIMAHI_LINES = 10_000_000
MAX_JSON_VALUES = 4_000_000
MAX_KBPS = 10_000_000
_SHORTEST_STEP_S = 0.001
_HEAD_LINES = 1000
_MAHIMAHI_KILOBITS = 12
_MAHIMAHI_BIN_MS = 100
_NOT_TRACES = re.compile(r"[._]|(readme|licen[cs]e|source)(\.\w+)?$|.*\.md$", re.IGNORECASE)

Line = tuple[int, str]


@dataclass(frozen=True)
class Trace:
    name: str
    steps: Steps
    rtt_ms: float | None = None


def find_traces(path: Path) -> list[Traversable]:
    """The file, or all below a folder. A path may lead into a zip file."""
    place: Traversable = path
    if archive := next(
        (p for p in (path, *path.parents) if p.suffix.lower() == ".zip" and p.is_file()), None
    ):
        if not zipfile.is_zipfile(archive):
            raise PlanError(f"{archive} is not a zip file")
        inner = path.relative_to(archive).parts
        place = zipfile.Path(archive).joinpath(*inner) if inner else zipfile.Path(archive)
    if not (found := _files(place)):
        raise PlanError(f"there is no trace at {path}")
    return found


def read_trace(file: Traversable) -> Trace:
    """Reads a trace in any of the formats, or raises a PlanError that names the file and the cause."""
    with explained(f"the trace {file}", PlanError):
        try:
            steps, rtt_ms = _parse(file)
        except (OverflowError, RuntimeError) as error:  # a locked or oddly packed zip file raises the second
            raise ValueError(cause_of(error)) from None
        if not all(
            _SHORTEST_STEP_S <= seconds < math.inf and 0 <= kbps <= MAX_KBPS for seconds, kbps in steps
        ):
            raise ValueError("its steps must last 1 ms or more, at 0 to 10 Gbit/s; are its units right?")
        if not any(kbps for _, kbps in steps):
            raise ValueError("it carries nothing")
    return Trace(file.name, steps, rtt_ms)


def _files(place: Traversable) -> list[Traversable]:
    if isinstance(place, Path) and place.suffix.lower() == ".zip" and zipfile.is_zipfile(place):
        place = zipfile.Path(place)
    if not place.is_dir():
        return [place] if place.is_file() else []
    children = sorted(place.iterdir(), key=lambda child: child.name)
    return [file for child in children if not _NOT_TRACES.match(child.name) for file in _files(child)]


def _parse(file: Traversable) -> tuple[Steps, float | None]:
    with open_text(file, MAX_BYTES) as source:
        filled = filled_lines(source, MAX_BYTES)
        head = list(islice(filled, _HEAD_LINES))
        if not (head and head[0][1].lstrip().startswith(("[", "{"))):
            return _from_lines(head, chain(head, filled)), None
    text = read_text(file, MAX_BYTES)
    check_values(count_values(text), MAX_JSON_VALUES)
    return _from_json(json.loads(text))


def _from_lines(head: Sequence[Line], lines: Iterator[Line]) -> Steps:
    """Tells the format by `head`, the first of the `lines`."""
    first_values = [line for _, line in _with_content(head) if not line.startswith("#")]
    if first_values and all(line.isdecimal() for line in first_values):
        return _from_mahimahi(_with_content(_at_most(MAX_MAHIMAHI_LINES, lines)))
    rows = list(_with_content(_at_most(MAX_LINES, lines)))
    if rows and "dl_bitrate" in rows[0][1].lower():
        return _from_drive_test(rows)
    return _from_two_columns(rows)


def _at_most(max_lines: int, lines: Iterator[Line]) -> Iterator[Line]:
    yield from islice(lines, max_lines)
    if next(lines, None):
        raise ValueError(f"it is over the limit of {max_lines:,} lines")


def _with_content(lines: Iterable[Line]) -> Iterator[Line]:
    """Skips the rows of empty cells that a spreadsheet writes."""
    return ((number, line.strip()) for number, line in lines if line.strip('",; \t\n'))


def _from_json(entries: object) -> tuple[Steps, float | None]:
    try:
        assert isinstance(entries, list)
        steps = tuple((float(e["duration_ms"]) / 1000, float(e["bandwidth_kbps"])) for e in entries)
        latencies = [float(entry["latency_ms"]) for entry in entries if "latency_ms" in entry]
    except (AssertionError, KeyError, TypeError, ValueError):
        raise ValueError("as JSON it must be a list of {duration_ms, bandwidth_kbps, latency_ms}") from None
    if not all(0 <= latency <= 2000 for latency in latencies):
        raise ValueError("latency_ms must be from 0 to 2,000")
    return steps, median(latencies) if latencies else None


def _from_drive_test(lines: Sequence[Line]) -> Steps:
    """G-NetTrack's log. It repeats some seconds, and has a few out of order."""
    rates: dict[float, float] = {}
    rows = csv.DictReader((line.lower() for _, line in lines), delimiter=_delimiter(lines[0][1]) or ",")
    for (number, _), row in zip(lines[1:], rows, strict=False):
        try:
            moment = datetime.strptime(row["timestamp"], "%Y.%m.%d_%H.%M.%S").replace(tzinfo=UTC)
            if row["dl_bitrate"] != "-":
                rates[moment.timestamp()] = float(row["dl_bitrate"])
        except (KeyError, TypeError, ValueError):
            raise ValueError(
                f"line {number} needs a Timestamp like 2020.02.14_12.58.17, and a DL_bitrate"
            ) from None
    return _held(sorted(rates.items()))


def _from_mahimahi(lines: Iterable[Line]) -> Steps:
    """Each line lets 1,500 bytes through at that millisecond, and the last one ends the round."""
    rule = "one column is read as Mahimahi's: rising milliseconds, up to a day"
    packets: Counter[int] = Counter()
    last_ms = 0
    for number, line in lines:
        if line.startswith("#"):
            continue
        if not line.isdecimal() or not last_ms <= (time_ms := int(line)) <= 86_400_000:
            raise ValueError(f"line {number}: {rule}")
        packets[max(time_ms - 1, 0) // _MAHIMAHI_BIN_MS] += 1
        last_ms = time_ms
    if not last_ms:
        raise ValueError(rule)
    lengths = [min(_MAHIMAHI_BIN_MS, last_ms - at) for at in range(0, last_ms, _MAHIMAHI_BIN_MS)]
    return tuple((ms / 1000, packets[n] * _MAHIMAHI_KILOBITS * 1000 / ms) for n, ms in enumerate(lengths))


def _from_two_columns(lines: Sequence[Line]) -> Steps:
    """Seconds and Mbit/s, unless the heading names other units."""
    heading: list[str] = []
    named = False  # by a line that is no comment
    points: list[tuple[float, float]] = []
    for number, line in lines:
        cells = _cells(line)
        if line.startswith("#"):
            if len(cells) == 2 and not points and (not heading or names_a_unit(cells)) and not named:
                heading = cells
            continue
        if not points and not any(re.fullmatch(r"[-+.]?\d.*", cell) for cell in cells[:2]):
            if len(cells) == 2:
                heading = with_units_row(heading, cells) if named else cells
                named = True
            continue
        try:
            time, rate = map(_number, cells)
        except ValueError as error:
            cause = error if len(cells) == 2 else "it must have two columns, time and Mbit/s"
            raise ValueError(f"line {number}: {cause}") from None
        if points and time <= points[-1][0]:
            raise ValueError(f"line {number}: the time must rise from line to line")
        points.append((time, rate))
    time_name, rate_name = heading or ("", "")
    to_s, to_kbps = factors(time_name, rate_name)
    steps = _held([(time * to_s, rate * to_kbps) for time, rate in points])
    check_plausible(steps, time_name, rate_name)
    return steps


def _cells(line: str) -> list[str]:
    line = line.lstrip("# ")
    mark = _delimiter(line)
    # Without a mark, a unit in brackets belongs to the name before it.
    cells = (
        next(csv.reader([line], delimiter=mark, skipinitialspace=True))
        if mark
        else re.split(r"\s+(?![\s(\[])", line)
    )
    return [cell.strip() for cell in cells if cell.strip()]


def _delimiter(line: str) -> str | None:
    """None is white space, beside which a comma is a decimal one."""
    spaced = re.fullmatch(r"[\d.,]*\d +\d[\d.,]*", line)
    return None if spaced else next((mark for mark in ";\t|," if mark in line), None)


def _number(cell: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(f"{cell} could have a decimal comma or a thousands mark; write it with a point")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not a number") from None


def _held(points: Sequence[tuple[float, float]]) -> Steps:
    """Each rate holds until the next time, and the last for as long as the one before."""
    if len(points) < 2:
        raise ValueError("it needs at least two rows of time and rate")
    lengths = [round(later - earlier, 6) for (earlier, _), (later, _) in pairwise(points)]
    return tuple(zip([*lengths, lengths[-1]], (kbps for _, kbps in points), strict=True))

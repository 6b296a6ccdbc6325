"""Finds the heading and the data among a file's rows, and says which rows it leaves out."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from storage.tables.limits import check_shape
from storage.tables.totals import find_totals, is_total_label

# A row's line number in the file, and its cells.
NumberedRow = tuple[int, list[str]]

# The heading and the delimiter are looked for in this many first rows.
HEAD_ROWS = 60
_MAX_FOOTER_ROWS = 200
_MAX_ROWS_NAMED = 5
# Cells are converted to Arrow in batches of this size, since Python strings take several times the memory.
_BATCH_CELLS = 100_000


def read_body(rows: Iterator[NumberedRow], *, keep_lone_cells: bool) -> tuple[pd.DataFrame, list[str]]:
    """Returns the data as text, indexed by line, and a sentence for each kind of row that was left out.

    The rows left out are titles above the heading, repeats of the heading, totals, and notes below the data.
    With `keep_lone_cells`, a last row of full width is data even if it has only one cell filled.
    """
    head = list(islice(rows, HEAD_ROWS))
    start, filled_width = _find_heading(head)
    heading = head[start][1]
    cells, repeats, ragged_rows = _collect_rows(heading, chain(head[start + 1 :], rows))
    notes = _find_notes(cells, ragged_rows, keep_lone_cells) if filled_width > 2 else []
    if notes:
        cells = cells.drop(index=notes)
    totals = find_totals(cells)
    if totals:
        cells = cells.drop(index=totals)
    for line, row in ragged_rows.items():
        if line not in notes and line not in totals:
            raise _wrong_width_error(line, row, cells.shape[1])
    if cells.empty:
        raise ValueError("it has a heading, but no rows")
    left_out = {
        "above the heading": [line for line, _ in head[:start]],
        "a repeat of the heading": repeats,
        "a total or a mean of the rows above": totals,
        "a note below the data": notes,
    }
    return cells, [_left_out_sentence(lines, reason) for reason, lines in left_out.items() if lines]


def _find_heading(head: Sequence[NumberedRow]) -> tuple[int, int]:
    """Returns the heading's index among the first rows, and how many cells a full row fills."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    # A full row is taken to be the second widest, so that one with a cell too many is not the heading.
    widest = min(sorted(count for count in filled if count > 1)[-2:], default=0)
    if not widest:
        raise ValueError("it has no table of two or more columns")
    # A heading may lack one name: that of a data frame's index.
    min_filled = max(2, widest - 1, 0.75 * widest)
    start = next(index for index, count in enumerate(filled) if count >= min_filled)
    line, heading = head[start]
    if all(re.fullmatch(r"[-+\d.,e ]*", cell) for cell in heading):
        raise ValueError(f"row {line} should name the columns")
    return start, widest


def _collect_rows(
    heading: list[str], rows: Iterator[NumberedRow]
) -> tuple[pd.DataFrame, list[int], dict[int, list[str]]]:
    """Returns the rows as a frame, the lines that repeat the heading, and the rows of another width.

    Rows of another width are in the frame too, padded or cut, since they may turn out to be notes or totals.
    """
    width = max(number for number, cell in enumerate(heading, start=1) if cell.strip())
    lines: list[int] = []
    repeats: list[int] = []
    ragged_rows: dict[int, list[str]] = {}
    batch: list[str] = []
    chunks = []
    for line, cells in rows:
        if cells == heading:
            repeats.append(line)
            check_shape(len(repeats), width)
            continue
        lines.append(line)
        if len(cells) == width:
            batch += cells
        else:
            batch += cells[:width] + [""] * (width - len(cells))
            if len(cells) < width or "".join(cells[width:]).strip():
                ragged_rows[line] = cells
                if len(ragged_rows) > _MAX_FOOTER_ROWS:
                    first_line = min(ragged_rows)
                    raise _wrong_width_error(first_line, ragged_rows[first_line], width)
        if len(batch) >= _BATCH_CELLS:
            check_shape(len(lines), width)
            chunks.append(_record_batch(batch, width))
            batch.clear()
    check_shape(len(lines), width)
    chunks.append(_record_batch(batch, width))
    table = pa.Table.from_batches(chunks).to_pandas()
    table = table.set_axis(heading[:width], axis=1).set_axis(np.array(lines, np.int64))
    return table, repeats, ragged_rows


def _record_batch(cells: list[str], width: int) -> pa.RecordBatch:
    """Turns a flat list of cells, row after row, into Arrow's columns."""
    columns = {str(column): pa.array(cells[column::width], pa.large_string()) for column in range(width)}
    return pa.record_batch(columns)


def _find_notes(cells: pd.DataFrame, ragged_rows: dict[int, list[str]], keep_lone_cells: bool) -> list[int]:
    """Returns the lines below the data that have one cell of text and nothing else."""
    notes = []
    for index in reversed(range(len(cells))[-_MAX_FOOTER_ROWS:]):
        line = int(cells.index[index])
        row = ragged_rows.get(line) or cells.iloc[index].tolist()
        words = [cell.strip() for cell in row if cell.strip()]
        is_lone_text = len(words) == 1 and not re.fullmatch(r"[-+\d.,]+", words[0])
        if is_lone_text and (line in ragged_rows or not keep_lone_cells):
            notes.append(line)
        elif not is_total_label(words[0]):
            break
    return sorted(notes)


def _wrong_width_error(line: int, cells: Sequence[str], width: int) -> ValueError:
    return ValueError(f"row {line} has {len(cells)} cells, but the heading has {width}")


def _left_out_sentence(lines: Sequence[int], reason: str) -> str:
    if len(lines) == 1:
        return f"Row {lines[0]} is left out: it is {reason}."
    named = ", ".join(map(str, lines[:_MAX_ROWS_NAMED]))
    if len(lines) > _MAX_ROWS_NAMED:
        named += f" and {len(lines) - _MAX_ROWS_NAMED:,} more"
    return f"Rows {named} are left out: each is {reason}."

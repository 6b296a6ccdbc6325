"""Sets the limits on a table's size, which keep reading it within a gigabyte of memory."""

MAX_BYTES = 200_000_000
MAX_COLUMNS = 1000
# A full Excel sheet has 1,048,576 rows.
MAX_ROWS = 1_100_000
MAX_CELLS = 11_000_000
MAX_ROW_CHARACTERS = 1_000_000
# A workbook's cells take several times the memory of a CSV file's, even the empty ones.
MAX_WORKBOOK_CELLS = 6_000_000
MAX_WORKBOOK_CHARACTERS = 100_000_000
MAX_UNPACKED_WORKBOOK_BYTES = 400_000_000


def check_shape(rows: int, columns: int) -> None:
    """Raises ValueError if a table has too many rows, columns or cells."""
    if columns > MAX_COLUMNS:
        raise ValueError(f"it is over the limit of {MAX_COLUMNS:,} columns")
    if rows > MAX_ROWS:
        raise ValueError(f"it is over the limit of {MAX_ROWS:,} rows; split it")
    if rows * columns > MAX_CELLS:
        raise ValueError(f"it is over the limit of {MAX_CELLS:,} cells; split it, or remove columns")

"""Estimates how many values a JSON text holds, since parsing takes memory for each, however short."""


def count_values(json_text: str | bytes) -> int:
    """Counts the commas and the opening brackets, including any inside strings."""
    if isinstance(json_text, str):
        return sum(json_text.count(mark) for mark in ",[{")
    return sum(json_text.count(mark) for mark in b",[{")


def check_values(count: int, max_values: int) -> None:
    """Raises ValueError if `count` is over the limit."""
    if count > max_values:
        raise ValueError(f"it is over the limit of {max_values:,} JSON values")

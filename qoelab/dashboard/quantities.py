"""Reads a number as people type it: with a decimal comma, with separators of thousands, or with a unit."""

import re
from dataclasses import dataclass

from storage.errors import InputError

_NUMBER_AND_UNIT = re.compile(r"([-+]?[0-9.,]*[0-9][.,]?(?:e[-+]?[0-9]{1,2})?)([^0-9.,]*)")
_WITH_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")
_BYTES = re.compile("B(ps|/s|yte)")


@dataclass(frozen=True)
class Quantity:
    """Describes what a field holds.

    Attributes:
        examples: What a message offers in place of a text that was not understood.
        units: By each unit that may follow the number, in lower case, its size in the field's own unit.
        is_large: Values in the thousands are usual, so "3,000" is not read as 3.
    """

    examples: str
    units: dict[str, float]
    is_large: bool = False

    def parse(self, text: str) -> float:
        """Returns the value in the field's own unit. Raises InputError if the text is unclear."""
        problem = InputError(f"{text.strip()!r} is not a value such as {self.examples}")
        if _BYTES.search(text):
            raise problem
        match = _NUMBER_AND_UNIT.fullmatch("".join(text.lower().split()))
        if not match or (match[2] and match[2] not in self.units):
            raise problem
        digits, factor = match[1], self.units.get(match[2], 1)
        if self.is_large and _WITH_THOUSANDS.fullmatch(digits):
            if factor > 1:
                raise InputError(f"the comma in {text.strip()!r} could mean thousands or decimals")
            digits = digits.replace(",", "")
        try:
            return float(digits.replace(",", ".")) * factor
        except ValueError:
            raise problem from None


MOS = Quantity("3.5", {})
PERCENT = Quantity("0.5 or 1%", {"%": 1})
SECONDS = Quantity("4, 2.5 s or 800 ms", {"s": 1, "sec": 1, "seconds": 1, "ms": 0.001})
MILLISECONDS = Quantity("40 or 80 ms", {"ms": 1, "s": 1000}, is_large=True)
KBPS = Quantity(
    "3000, 3000 kbit/s or 3 Mbit/s",
    {
        prefix + ending: factor
        for prefix, factor in (("k", 1), ("m", 1000), ("g", 1_000_000))
        for ending in ("", "bps", "bit", "bits", "bit/s", "b/s")
    },
    is_large=True,
)

"""Checks, with no language model, that what an extracted record says is really in its paper.

A record is one relationship between QoS and QoE. A language model extracted it, together with a quote from
the paper as evidence.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

from modeling.literature.equation import Equation, parse
from modeling.literature.notation import EquationError, normalise_unicode
from storage.literature.record import SIDES, Record, as_number

_MIN_QUOTE_CHARACTERS = 15
_MAX_LISTED = 12
_NUMBER_CHARACTERS = "0123456789.,"

# This turns typographic dashes and quotation marks into ASCII ones, and drops soft hyphens.
_PLAIN_PUNCTUATION = str.maketrans(
    "\u2010\u2012\u2013\u2014\u2212\u2018\u2019\u201c\u201d", "-----''\"\"", "\u00ad"
)
# Spaces, and a hyphen between letters, are where a line may have been broken.
_LAYOUT = re.compile(r"(?<=[^\W\d_])-\s*(?=[^\W\d_])|\s+")
_EQUALS_SIGN = re.compile(r"=|\u2248|\\approx")

# These find the numbers that a paper prints.
_DIGIT_GROUPS = re.compile(r"[0-9]+(?:[.,][0-9]+)*|(?<![\w.])\.[0-9]+")
_WITH_THOUSANDS_COMMAS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")
_SCIENTIFIC = re.compile(r"[0-9]+(?:\.[0-9]+)?[eE][-+]?[0-9]+(?![.,]?[0-9])")
# PDF converters write 12.75 as "1 2 . 7 5" or "12 .75", and 10 as "1 0".
_SPACED_DECIMAL = re.compile(r"(?<![0-9.])(?:[0-9] )+\. [0-9](?: [0-9])*(?![0-9])|[0-9]+ \.[0-9]+")
_SPACED_INTEGER = re.compile(r"(?<![0-9.])[0-9](?: [0-9])+(?![0-9])")
# This finds the numbers that a record claims. It skips those that are part of a name: 4G, H.264 or log10.
_CLAIMED_NUMBER = re.compile(
    r"(?<![\w.])(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]*\.?[0-9]+)(?![0-9]|[gdkGDK]\b|\.[0-9])"
)


class PaperText:
    """Searches the text of a paper, ignoring letter case, spacing and the kind of dash."""

    def __init__(self, text: str) -> None:
        self._text = _to_plain(text)

    def contains(self, words: str) -> bool:
        return bool(self._find_quote(words))

    def contains_year(self, year: int) -> bool:
        return 1900 <= year <= 2200 and year in self._numbers

    def check(self, record: Record) -> list[str]:
        """Returns a sentence on each way in which the paper fails to support the record.

        The record's quote must be in the paper. The numbers of its relationship and its points must be in
        that quote, and so must the symbols of its equation. Its other numbers may be anywhere in the paper.
        """
        problems = []
        equation = None
        if record.is_equation:
            try:
                equation = parse(record.relationship)
            except EquationError as error:
                problems.append(f"its equation does not parse: {error}")
        problems += _check_parameters(record)
        problems += self._check_quote(record, equation)
        problems += _check_numbers(_background_numbers(record), self._numbers, "the paper")
        return problems

    def _check_quote(self, record: Record, equation: Equation | None) -> list[str]:
        quote = record.quote or ""
        if len(_search_key(quote)) < _MIN_QUOTE_CHARACTERS:
            return [f"its quote must have at least {_MIN_QUOTE_CHARACTERS} characters"]
        passage = self._find_quote(quote)
        if not passage:
            return ["its quote is not in the paper"]
        claimed = _relationship_numbers(record, equation)
        problems = _check_numbers(claimed, _printed_numbers(passage), "its quote")
        if equation:
            problems += _check_symbols(equation, passage)
        return problems

    @cached_property
    def _numbers(self) -> set[float]:
        return _printed_numbers(self._text)

    @cached_property
    def _compact_text(self) -> str:
        return _compact(self._text)

    @cached_property
    def _original_positions(self) -> list[int]:
        """Returns where each character of the compact text stands in the full text."""
        removed = {position for match in _LAYOUT.finditer(self._text) for position in range(*match.span())}
        return [position for position in range(len(self._text)) if position not in removed]

    def _find_quote(self, quote: str) -> str | None:
        """Returns the quoted passage as the paper has it, extended to the ends of any number that it cuts."""
        key = _search_key(quote)
        index = self._compact_text.find(key)
        if not key or index < 0:
            return None
        start = self._original_positions[index]
        end = self._original_positions[index + len(key) - 1] + 1
        while start > 0 and self._text[start - 1] in _NUMBER_CHARACTERS:
            start -= 1
        while end < len(self._text) and self._text[end] in _NUMBER_CHARACTERS:
            end += 1
        return self._text[start:end]


def _check_parameters(record: Record) -> list[str]:
    problems = []
    if on_both_sides := [name for name in record.qos_parameter if name in record.qoe_parameter]:
        problems.append(f"it names {', '.join(on_both_sides)} as both QoS and QoE")
    if not all(side and set(side) <= set(record.parameters) for side in _sides_of_points(record)):
        problems.append("each of its points must give QoS and QoE parameters that it names")
    return problems


def _check_numbers(claimed: Iterable[float], printed: set[float], place: str) -> list[str]:
    missing = [f"{number:.15g}" for number in dict.fromkeys(claimed) if abs(number) not in printed]
    if not missing:
        return []
    noun = "number" if len(missing) == 1 else "numbers"
    return [f"{place} lacks the {noun} {', '.join(missing[:_MAX_LISTED])}"]


def _check_symbols(equation: Equation, passage: str) -> list[str]:
    missing = [] if _EQUALS_SIGN.search(passage) else ["="]
    text = _spell_out_greek(passage)
    missing += [symbol for symbol in (equation.result, *equation.symbols) if not _has_symbol(text, symbol)]
    if not missing:
        return []
    return [f"its quote lacks the equation's {', '.join(missing[:_MAX_LISTED])}"]


def _has_symbol(text: str, symbol: str) -> bool:
    """Returns whether the text has the symbol.

    The subscript is ignored, because a PDF's text often separates it from its symbol. A one-letter symbol
    must not follow a letter or precede three letters, or it would be found inside ordinary words.
    """
    stem = _spell_out_greek(symbol).partition("_")[0].strip().rstrip("0123456789")
    if re.search(rf"(?<![a-z]){re.escape(stem)}(?![a-z]{{3}})", text):
        return True
    return len(stem) > 1 and _compact(stem) in _compact(text)


def _sides_of_points(record: Record) -> list[dict[str, str]]:
    """Returns the QoS values and the QoE values of each point that was not computed from the equation."""
    return [point.side(side) for point in record.history_log if point.origin != "computed" for side in SIDES]


def _relationship_numbers(record: Record, equation: Equation | None) -> list[float]:
    numbers = equation.numbers if equation else _claimed_numbers(record.relationship)
    for side in _sides_of_points(record):
        for value in side.values():
            number = as_number(value)
            numbers += _claimed_numbers(value) if number is None else [number]
    return numbers


def _background_numbers(record: Record) -> list[float]:
    """Returns the numbers in the record's ranges, year and prose."""
    numbers = [end for ends in record.ranges.values() for end in ends]
    if record.year:
        numbers.append(record.year)
    definitions = (record.qos_parameter_definition, record.qoe_parameter_definition)
    for text in (record.description, record.scenario, *map(str, definitions)):
        numbers += _claimed_numbers(text or "")
    return numbers


def _claimed_numbers(text: str) -> list[float]:
    return [float(number.replace(",", "")) for number in _CLAIMED_NUMBER.findall(_to_plain(text))]


def _printed_numbers(text: str) -> set[float]:
    """Returns every number that the text could be read to contain.

    A comma may separate thousands, decimals, or the items of a list of more than two.
    """
    text = _SPACED_DECIMAL.sub(lambda match: match[0].replace(" ", ""), text)
    readings = _SCIENTIFIC.findall(text)
    readings += [digits.replace(" ", "") for digits in _SPACED_INTEGER.findall(text)]
    for digits in _DIGIT_GROUPS.findall(text):
        if _WITH_THOUSANDS_COMMAS.fullmatch(digits):
            readings.append(digits.replace(",", ""))
        with_decimal_point = digits.replace(",", ".")
        if as_number(with_decimal_point) is None:
            readings += digits.split(",")
        else:
            readings.append(with_decimal_point)
    return {number for number in map(as_number, readings) if number is not None}


def _to_plain(text: str) -> str:
    return normalise_unicode(text).translate(_PLAIN_PUNCTUATION)


def _compact(text: str) -> str:
    """Removes whitespace and the hyphens between letters, and converts to lower case.

    The `[0]` keeps one character for each, as "İ".lower() has two, so that positions can be mapped back.
    """
    return "".join(character.lower()[0] for character in _LAYOUT.sub("", text))


def _search_key(quote: str) -> str:
    """Returns the compact quote, without the full stop, ellipsis or quotation marks that a model may add."""
    return _compact(_to_plain(quote)).strip(".\u2026\"'")


def _spell_out_greek(text: str) -> str:
    """Replaces each small Greek letter by its name in LaTeX."""
    names = {}
    for code in range(ord("\N{GREEK SMALL LETTER ALPHA}"), ord("\N{GREEK SMALL LETTER OMEGA}") + 1):
        name = unicodedata.name(chr(code)).split()[-1].lower()
        names[code] = f" {name.replace('lamda', 'lambda')} "  # Unicode spells it without the b
    return text.translate(names)

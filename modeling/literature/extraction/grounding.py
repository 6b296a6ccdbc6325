"""The check that needs no model: is what a record says there in its paper?"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

from modeling.literature.equation import Equation, parse
from modeling.literature.notation import EquationError, unraised
from storage.literature.record import SIDES, Record, as_number

LEAST_QUOTE = 15

_ALIKE = str.maketrans("\u2010\u2012\u2013\u2014\u2212\u2018\u2019\u201c\u201d", "-----''\"\"", "\u00ad")
# Spaces, and a hyphen between letters, are where a line may have been broken.
_LAYOUT = re.compile(r"(?<=[^\W\d_])-\s*(?=[^\W\d_])|\s+")
_FIGURE = re.compile(r"[0-9]+(?:[.,][0-9]+)*|(?<![\w.])\.[0-9]+")
_SCIENTIFIC = re.compile(r"[0-9]+(?:\.[0-9]+)?[eE][-+]?[0-9]+(?![.,]?[0-9])")
# Converters write 12.75 as "1 2 . 7 5" or "12 .75".
_SPREAD = re.compile(r"(?<![0-9.])(?:[0-9] )+\. [0-9](?: [0-9])*(?![0-9])|[0-9]+ \.[0-9]+")
_SPREAD_WHOLE = re.compile(r"(?<![0-9.])[0-9](?: [0-9])+(?![0-9])")
# Not a part of a name, as in 4G, H.264 or log10.
_CLAIMED = re.compile(r"(?<![\w.])(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]*\.?[0-9]+)(?![0-9]|[gdkGDK]\b|\.[0-9])")


class Source:
    """A paper's text. Letter case, spacing and the kind of dash make no difference."""

    def __init__(self, text: str) -> None:
        self._text = _plain(text)

    def has(self, words: str) -> bool:
        return bool(self._passage(words))

    def has_year(self, year: int) -> bool:
        return 1900 <= year <= 2200 and year in self._numbers

    def problems(self, record: Record) -> list[str]:
        """The numbers of the relationship and its points must be in the quote; any other, in the paper."""
        found, equation = [], None
        try:
            equation = parse(record.relationship) if record.is_equation else None
        except EquationError as error:
            found.append(f"its equation does not parse: {error}")
        claimed = equation.numbers if equation else _claimed(record.relationship)
        sides = [p.side(side) for p in record.history_log if p.origin != "computed" for side in SIDES]
        for value in (value for side in sides for value in side.values()):
            claimed += _claimed(value) if as_number(value) is None else [float(value)]
        if both := [name for name in record.qos_parameter if name in record.qoe_parameter]:
            found.append(f"it names {', '.join(both)} as both QoS and QoE")
        if not all(side and set(side) <= set(record.parameters) for side in sides):
            found.append("each of its points must give QoS and QoE parameters that it names")
        if len(_quoted(record.quote or "")) < LEAST_QUOTE:
            found.append(f"its quote must have at least {LEAST_QUOTE} characters")
        elif passage := self._passage(record.quote or ""):
            found += _lacking(claimed, _printed(passage), "its quote")
            found += _lacking_symbols(equation, passage) if equation else []
        else:
            found.append("its quote is not in the paper")
        definitions = (record.qos_parameter_definition, record.qoe_parameter_definition)
        prose = [record.description, record.scenario, *map(str, definitions)]
        others = [end for ends in record.ranges.values() for end in ends]
        others += [record.year] if record.year else []
        others += [number for text in prose for number in _claimed(text or "")]
        return found + _lacking(others, self._numbers, "the paper")

    @cached_property
    def _numbers(self) -> set[float]:
        return _printed(self._text)

    @cached_property
    def _kept(self) -> list[int]:
        """Where each character of the squeezed text stands in the whole."""
        layout = {at for match in _LAYOUT.finditer(self._text) for at in range(*match.span())}
        return [at for at in range(len(self._text)) if at not in layout]

    @cached_property
    def _squeezed(self) -> str:
        return _squeezed(self._text)

    def _passage(self, quote: str) -> str | None:
        """As the paper has it, and out to the ends of a number that the quote cuts through."""
        if not (wanted := _quoted(quote)) or (at := self._squeezed.find(wanted)) < 0:
            return None
        start, end = self._kept[at], self._kept[at + len(wanted) - 1] + 1
        while start and self._text[start - 1] in "0123456789.,":
            start -= 1
        while end < len(self._text) and self._text[end] in "0123456789.,":
            end += 1
        return self._text[start:end]


def _plain(text: str) -> str:
    return unraised(text).translate(_ALIKE)


def _squeezed(text: str) -> str:
    return "".join(letter.lower()[0] for letter in _LAYOUT.sub("", text))


def _quoted(quote: str) -> str:
    """Models end a part of a sentence with a full stop or an ellipsis, or put it in quotation marks."""
    return _squeezed(_plain(quote)).strip(".\u2026\"'")


def _claimed(text: str) -> list[float]:
    return [float(number.replace(",", "")) for number in _CLAIMED.findall(_plain(text))]


def _printed(text: str) -> set[float]:
    """A comma may part thousands, decimals, or the items of a list of more than two."""
    text = _SPREAD.sub(lambda match: match[0].replace(" ", ""), text)
    readings = _SCIENTIFIC.findall(text) + [each.replace(" ", "") for each in _SPREAD_WHOLE.findall(text)]
    for figure in _FIGURE.findall(text):
        if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?", figure):
            readings.append(figure.replace(",", ""))
        decimal = figure.replace(",", ".")
        readings += figure.split(",") if as_number(decimal) is None else [decimal]
    return {number for number in map(as_number, readings) if number is not None}


def _lacking(claimed: Iterable[float], printed: set[float], where: str) -> list[str]:
    missing = [f"{number:.15g}" for number in dict.fromkeys(claimed) if abs(number) not in printed]
    return [f"{where} lacks the number{'s' * (len(missing) > 1)} {', '.join(missing[:12])}"] * bool(missing)


def _lacking_symbols(equation: Equation, passage: str) -> list[str]:
    """Without their subscripts, which a PDF scatters. One letter must not be a part of a word."""
    text, missing = _spelt(passage), ["="] * (not re.search(r"=|\u2248|\\approx", passage))
    for name in (equation.result, *equation.symbols):
        stem = _spelt(name).partition("_")[0].strip().rstrip("0123456789")
        alone = re.search(rf"(?<![a-z]){re.escape(stem)}(?![a-z]{{3}})", text)
        if not (alone or (len(stem) > 1 and _squeezed(stem) in _squeezed(text))):
            missing.append(name)
    return [f"its quote lacks the equation's {', '.join(missing[:12])}"] * bool(missing)


def _spelt(text: str) -> str:
    """Greek letters by their names, as LaTeX has them."""
    names = {at: unicodedata.name(chr(at)).split()[-1].lower() for at in range(0x3B1, 0x3CA)}
    return text.translate({at: f" {name.replace('lamda', 'lambda')} " for at, name in names.items()})

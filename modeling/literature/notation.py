"""Splits an equation, as papers write it in LaTeX or plain text, into tokens."""

import re
import unicodedata
from itertools import groupby
from typing import NamedTuple

from storage.errors import InputError

MOST_CHARACTERS = 1000

_SCRIPTS = {"<super>": "^{{{}}}", "<sub>": "_{{{}}}"}
_STYLED = re.compile(r"(_|\^|)\s*\\(?:text|mathrm|mathit|mathbf|operatorname)\s*\{([^{}]*)\}")
_SAME = [
    (re.compile(pattern), instead)
    for pattern, instead in (
        (r"\\(hat|bar|tilde|overline|widehat)\s*\{\s*\\?(\w+)\s*\}", r" \2_\1"),
        (r"\\(?:left|right|[bB]igg?[lr]?|q?quad)(?![a-zA-Z])|\\[,;:! ()\[\]]|[$~]", " "),
        (r"\\\{", "("),
        (r"\\\}", ")"),
        (r"\\(?:cdot|times)(?![a-zA-Z])|[\u00b7\u00d7\u2217\u22c5]", "*"),
        (r"\\approx|\u2248", "="),
        (r"[\u2013\u2212]", "-"),
        (r"\*\*", "^"),
        (r"\\[dt]frac", r"\\frac"),
        (r"\u221a", " sqrt "),
        (r"\s*\\?_\s*", "_"),
        (r"(?<![_^])\{(\\?[^\W\d]\w*)\}(?=_)", r" \1"),
    )
]
_UNCLEAR_NUMBER = re.compile(r"(?<![\w.])[0-9.]*[0-9][,\u00b7][0-9]+|[0-9][eE][-+\u2212][0-9]+\s*[^\W\d]")
_SUBSCRIPTS = r"(?:_(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^\W_]+))*"
_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"|(?P<series>(?:\\(?:sum|prod|int)(?![a-z])|[\u2211\u220f\u222b]|sum(?=\s*\(|_\{{)){_SUBSCRIPTS})"
    rf"|\\?(?P<name>[^\W\d_][^\W_]*{_SUBSCRIPTS})|(?P<mark>[-+*/^=,|(){{}}\[\]]))"
)


class EquationError(InputError):
    """The equation cannot be read, or not be evaluated."""


class Token(NamedTuple):
    kind: str
    text: str


def tokens(equation: str) -> list[Token]:
    if len(equation) > MOST_CHARACTERS:
        raise EquationError(f"it has over {MOST_CHARACTERS:,} characters")
    if unclear := _UNCLEAR_NUMBER.search(equation):
        raise EquationError(
            f"{unclear[0]} has two readings; use a decimal point, exp, *, and a space after a comma"
        )
    text, found, at = _usual(equation).rstrip().rstrip(".,"), [], 0
    while text[at:].strip():
        match = _TOKEN.match(text, at)
        if not match or not match.lastgroup:
            raise EquationError(f"it has {text[at:].strip()[:12]!r}, which is no number, name or operator")
        word = match[match.lastgroup]
        found.append(Token(match.lastgroup, symbol(word) if match.lastgroup == "name" else word))
        at = match.end()
    return found


def symbol(written: str) -> str:
    """One spelling for L_{ti}, L_ti and $L_{\\mathrm{ti}}$."""
    return re.sub(r"[\s{}\\]", "", _usual(written))


def unraised(text: str) -> str:
    """In plain characters, with those that stood high or low written as LaTeX would."""
    if not text.isascii():
        runs = groupby(
            text, lambda letter: _SCRIPTS.get(unicodedata.decomposition(letter).partition(" ")[0], "{}")
        )
        text = "".join(form.format("".join(letters)) for form, letters in runs)
    return unicodedata.normalize("NFKC", text)


def _usual(text: str) -> str:
    text = _STYLED.sub(lambda m: (m[1] + "{%s}" if m[1] else " %s ") % "".join(m[2].split()), unraised(text))
    for pattern, instead in _SAME:
        text = pattern.sub(instead, text)
    return text

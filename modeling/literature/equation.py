"""Parses and evaluates equations that were taken from papers, without ever running them as Python.

An equation is compiled to postfix form, which a small stack machine evaluates on NumPy arrays.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from modeling.arrays import Floats
from modeling.literature.notation import EquationError, Token, tokenize

_MAX_DEPTH = 30

_UNARY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "exp": np.exp,
    "ln": np.log,
    "log": np.log,  # parsed but never evaluated, because a bare log has no stated base
    "log_e": np.log,
    "log10": np.log10,
    "log_10": np.log10,
    "log2": np.log2,
    "log_2": np.log2,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "tanh": np.tanh,
}
_VARIADIC_FUNCTIONS = {"min": np.minimum, "max": np.maximum}
_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
# This maps each opening bracket to its closing one.
_BRACKETS = {"(": ")", "{": "}", "[": "]", "|": "|"}
_CONSTANTS = {"e": np.e, "pi": np.pi}
_END = Token("end", "the end")


class FunctionCall(NamedTuple):
    """Replaces the top `arity` values on the stack by the function's result."""

    function: Callable[..., Any]
    arity: int


# A number is pushed onto the stack, and so is the value of a name.
Instruction = float | str | FunctionCall


@dataclass(frozen=True)
class Equation:
    """Holds a parsed equation.

    Attributes:
        result: The name on the left side.
        postfix: The right side, in postfix order.
        obstacles: The reasons why it cannot be evaluated although it is well formed, if there are any.
    """

    result: str
    postfix: tuple[Instruction, ...]
    obstacles: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """Returns the distinct names on the right side, in order."""
        return list(dict.fromkeys(item for item in self.postfix if isinstance(item, str)))

    @property
    def symbols(self) -> list[str]:
        """Returns the `names` other than the constants e and pi."""
        return [name for name in self.names if name not in _CONSTANTS]

    @property
    def numbers(self) -> list[float]:
        return [item for item in self.postfix if isinstance(item, float)]

    def evaluate(self, values: Mapping[str, Floats | float]) -> Floats:
        """Computes the right side from the symbols' values. It is NaN where it is undefined or overflows."""
        if self.obstacles:
            raise EquationError(self.obstacles[0])
        value_of = _CONSTANTS | dict(values)
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for item in self.postfix:
                if isinstance(item, FunctionCall):
                    stack[-item.arity :] = [item.function(*stack[-item.arity :])]
                elif isinstance(item, str):
                    stack.append(np.asarray(value_of[item], float))
                else:
                    stack.append(np.asarray(item, float))
        return np.where(np.isfinite(stack[0]), stack[0], np.nan)


@functools.lru_cache(maxsize=4096)
def parse(text: str) -> Equation:
    """Parses `NAME = expression` or `NAME(a, b) = expression`, in LaTeX or plain text.

    Raises:
        EquationError: The text has neither form, or could be read in two ways.
    """
    tokens = tokenize(text)
    equals_signs = [index for index, token in enumerate(tokens) if token.text == "="]
    if len(equals_signs) != 1:
        raise EquationError(f"it must have one =, and has {len(equals_signs)}")
    left, right = tokens[: equals_signs[0]], tokens[equals_signs[0] + 1 :]
    if not _is_result_name(left):
        raise EquationError("its left side must be one name")
    parser = _ExpressionParser(right)
    parser.parse_all()
    return Equation(left[0].text, tuple(parser.postfix), tuple(parser.obstacles))


def _is_result_name(tokens: list[Token]) -> bool:
    """Returns whether the tokens are one name, perhaps followed by its arguments in round brackets."""
    if not tokens or tokens[0].kind != "name" or tokens[0].text in _UNARY_FUNCTIONS:
        return False
    arguments = tokens[1:]
    if not arguments:
        return True
    punctuation = [token.text for token in arguments if token.kind != "name" and token.text != ","]
    return arguments[0].text == "(" and punctuation == ["(", ")"]


class _ExpressionParser:
    """Parses an expression by recursive descent, appending its instructions to `postfix`.

        sum     = product {("+" | "-") product}
        product = signed {["*" | "/"] signed}
        signed  = ("+" | "-") signed | power
        power   = atom ["^" signed]
        atom    = number | name | function call | series | sum in brackets

    Factors that stand side by side are multiplied. Where that has two readings, as in 1/2x, it is refused.
    """

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = [*tokens, _END]
        self._position = 0
        self._open_brackets: list[str] = []
        self._depth = 0
        self.postfix: list[Instruction] = []
        self.obstacles: list[str] = []

    def parse_all(self) -> None:
        self._parse_sum()
        self._expect(_END.text)

    def _peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._position + ahead, len(self._tokens) - 1)]

    def _advance(self) -> Token:
        token = self._peek()
        self._position += 1
        return token

    def _accept(self, *marks: str) -> str | None:
        """Consumes and returns the next token's text if it is one of the marks."""
        if self._peek().kind == "mark" and self._peek().text in marks:
            return self._advance().text
        return None

    def _expect(self, text: str) -> None:
        if self._peek().text != text:
            raise EquationError(f"it has {self._peek().text} where {text} should be")
        self._advance()

    def _emit(self, function: Callable[..., Any], arity: int) -> None:
        self.postfix.append(FunctionCall(function, arity))

    def _parse_sum(self) -> None:
        self._parse_product()
        while operator := self._accept("+", "-"):
            self._parse_product()
            self._emit(_OPERATORS[operator], 2)

    def _parse_product(self) -> None:
        self._parse_signed()
        while True:
            operator = self._accept("*", "/")
            if operator is None and not self._factor_follows():
                return
            self._parse_signed()
            self._emit(_OPERATORS[operator or "*"], 2)
            if operator == "/":
                self._require_clear_end("a divisor")

    def _factor_follows(self) -> bool:
        """Returns whether another factor comes next, with no operator before it."""
        token = self._peek()
        if token.kind == "number":
            raise EquationError(f"it lacks an operator before {token.text}")
        closes_absolute_value = token.text == "|" and self._open_brackets[-1:] == ["|"]
        if token.text not in _BRACKETS or closes_absolute_value:
            return token.kind in ("name", "series")
        # A lone number in brackets, such as (3) or [12], may be the equation's number or a citation.
        if self._peek(1).kind == "number" and self._peek(2).text in (")", "]", "}"):
            raise EquationError(f"{self._peek(1).text} in brackets may be a factor or a reference")
        return True

    def _require_clear_end(self, part: str, *ambiguous_operators: str) -> None:
        """Raises EquationError if what comes next could belong to the `part` that was just parsed."""
        if self._factor_follows() or self._peek().text in ambiguous_operators:
            raise EquationError(f"it is unclear whether {part} ends before {self._peek().text}; add brackets")

    def _parse_signed(self) -> None:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise EquationError(f"it is nested over {_MAX_DEPTH} deep")
        if sign := self._accept("+", "-"):
            self._parse_signed()
            if sign == "-":
                self._emit(np.negative, 1)
        else:
            self._parse_power()
        self._depth -= 1

    def _parse_power(self) -> None:
        base = self._peek()
        self._parse_atom()
        if not self._accept("^"):
            return
        exponent = self._peek()
        if exponent.text == "+":
            raise EquationError("it has ^+; write the positive part with max")
        self._parse_signed()
        self._emit(np.power, 2)
        # Everyone reads x^2 y as (x^2) y. But e^2x, 10^2x, x^a y and e^-x/2 have two readings.
        is_polynomial_term = exponent.text.isdigit() and base.kind != "number" and base.text != "e"
        if exponent.text == "-":
            self._require_clear_end("an exponent", "*", "/")
        elif exponent.text not in _BRACKETS and not is_polynomial_term:
            self._require_clear_end("an exponent")

    def _parse_atom(self) -> None:
        token = self._peek()
        if token.text in _BRACKETS:
            if self._parse_brackets() > 1:
                self.obstacles.append("it calls a function that it does not define")
            if token.text == "|":
                self._emit(np.abs, 1)
        elif token.kind == "number":
            self.postfix.append(float(self._advance().text))
        elif token.kind == "name":
            self._parse_name()
        elif token.kind == "series":
            self._parse_series()
        else:
            raise EquationError(f"it has {token.text} where a value should be")

    def _parse_brackets(self) -> int:
        """Parses a list of expressions in brackets, and returns its length."""
        opening = self._accept(*_BRACKETS)
        if not opening:
            raise EquationError(f"it has {self._peek().text} where a bracket should be")
        self._open_brackets.append(opening)
        self._parse_sum()
        count = 1
        while self._accept(","):
            self._parse_sum()
            count += 1
        self._expect(_BRACKETS[self._open_brackets.pop()])
        return count

    def _parse_series(self) -> None:
        """Parses a sum, product or integral over an index. Its terms are unknown, so it has no value."""
        self._advance()
        self.obstacles.append("it runs over a series that it does not give")
        has_upper_limit = self._accept("^") and self._peek() is not _END
        if has_upper_limit and self._peek().text in _BRACKETS:
            self._parse_brackets()
        elif has_upper_limit:
            self._advance()
        self._parse_signed()

    def _parse_name(self) -> None:
        name = self._advance().text
        if name == "frac":
            self._parse_bracketed_argument(name)
            self._parse_bracketed_argument(name)
            self._emit(np.divide, 2)
        elif name in _VARIADIC_FUNCTIONS:
            for _ in range(self._parse_brackets() - 1):
                self._emit(_VARIADIC_FUNCTIONS[name], 2)
        elif name in _UNARY_FUNCTIONS:
            self._parse_argument(name)
            self._emit(_UNARY_FUNCTIONS[name], 1)
            if name == "log":
                self.obstacles.append("the base of its log is not stated")
        else:
            if self._peek().text == "(" and self._peek(1).kind == "name":
                self.obstacles.append(f"{name}(...) may be a function or a product")
            self.postfix.append(name)

    def _parse_bracketed_argument(self, function: str) -> None:
        if self._parse_brackets() != 1:
            raise EquationError(f"{function} takes one value in each bracket")

    def _parse_argument(self, function: str) -> None:
        # In LaTeX, \sqrt[3]{x} is a cube root, so those square brackets hold no argument.
        brackets = ("(", "{") if function == "sqrt" else ("(", "{", "[")
        if self._peek().text in brackets:
            self._parse_bracketed_argument(function)
        else:
            self._parse_signed()
            self._require_clear_end(f"what {function} takes", "*", "/")

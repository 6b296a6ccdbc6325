import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling.literature.equation import parse
from modeling.literature.notation import EquationError

GIVEN = {"x": 2.0, "y": 3.0, "L_ti": 1.0, "L_fr": 2.0, "alpha": 0.5, "T_0": 4.0}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("MOS = 4.23 - 0.0672 L_{ti} - 0.742 L_{fr}", 4.23 - 0.0672 - 1.484),
        ("f(x,y) = 3.5 e^{-(0.15x + 0.19)y}+1.50", 3.5 * math.exp(-1.47) + 1.5),
        (r"g(T_0)=-0.963 \mathrm{log10}(T_0 + 5.381) + 5.", 5 - 0.963 * math.log10(9.381)),
        (r"$\text{MOS} = \alpha \cdot \frac{x}{y} \left(1 + L_{\mathrm{fr}}\right)$", 1.0),
        (r"Q = \log_{10} x + \ln(y) + \sqrt{T_0}", math.log10(2) + math.log(3) + 2),
        ("Q = x² \u2212 2 \u00d7 T₀ + 1e-1", -3.9),
        ("Q = -x^2 + 2^3^2 + x**-1", 508.5),
        ("Q = x - y - 1 + 12 / x / y", 0),
        ("Q = 2|x - y| + ||x| - 5| + x^2 y", 17),
        ("Q = max(1,min(5, x y, 7))", 5),
        ("Q = 2\u02e3 + √T₀ + 1e-1 * x", 6.2),
        (r"\widehat{\text{MOS}} = \max\left\{ {{L}_{fr}}, 1\right\} e^{0}\text{min}(x, 5)", 4),
        (r"\mathrm { M O S } = L _ { f r } (1 + x)", 6),
    ],
)
def test_equations_as_papers_write_them(text, value):
    assert parse(text).evaluate(GIVEN) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Q = 1/2x", "unclear whether a divisor ends before x"),
        ("Q = e^-0.15x", "an exponent ends"),
        ("Q = 0.9e^-0.5*x", "an exponent ends"),
        ("Q = 10^2x", "an exponent ends"),
        ("Q = exp -0.5*x", "what exp takes"),
        (r"Q = 0.1 x + 1.5 \quad (3)", "a factor or a reference"),
        ("Q = min(4, x/1,000)", "two readings"),
        ("Q = 0·5 x", "two readings"),
        ("Q = 3.5e\u22122x", "two readings"),
        ("Q = [x - 2]^+ + 1", "positive part"),
        ("ln(Q) = x", "left side"),
        ("Q = 3.5e-0.15x", "lacks an operator"),
        (r"Q = \ln x y", "what ln takes"),
        ("Q = __import__('os').getcwd()", "no number, name or operator"),
        ("Q = x.real", "no number, name or operator"),
        ("Q = (x", r"where \) should be"),
        ("Q = exp(x, y)", "takes one value"),
        ("x + y", "must have one ="),
        ("2Q = x", "left side"),
        ("Q = " + "(" * 400 + "x" + ")" * 400, "nested over"),
        ("Q = " + "-" * 900 + "x", "nested over"),
        ("Q = " + "x+" * 600 + "x", "over 1,000 characters"),
    ],
)
def test_what_is_unclear_or_no_equation_is_refused(text, words):
    with pytest.raises(EquationError, match=words):
        parse(text)


@pytest.mark.parametrize(
    "text",
    ["Q = log(x)", r"Q = \sum_{n=1}^{N} q(R_n) - 4.3 \sum_{n=1}^N T_n", "Q = f(x, y)", "Q = x(y) - x(y - 1)"],
)
def test_some_parse_but_give_no_number(text):
    equation = parse(text)
    with pytest.raises(EquationError):
        equation.evaluate(GIVEN)


@pytest.mark.parametrize(
    "text", ["Q = 9^9^9^9", "Q = 1 / (x - 2)", "Q = ln(-x)", "Q = (-8)^0.5", "Q = 1e999"]
)
def test_what_has_no_value_is_nan(text):
    assert math.isnan(parse(text).evaluate(GIVEN))


def joined(parts):
    (a, left), (b, right), sign = parts
    return f"({a} {sign} {b})", {"+": left + right, "-": left - right, "*": left * right}[sign]


LEAVES = st.sampled_from([("x", 2), ("y", 3), ("2x", 4), ("-y^2", -9)]) | st.integers(0, 9).map(
    lambda n: (str(n), n)
)


@given(
    st.recursive(
        LEAVES, lambda inner: st.tuples(inner, inner, st.sampled_from("+-*")).map(joined), max_leaves=12
    )
)
def test_it_agrees_with_arithmetic(tree):
    assert parse(f"Q = {tree[0]}").evaluate(GIVEN) == tree[1]


@given(
    st.lists(st.sampled_from([*"x2+-*/^(){}[]|,_.\\ e", "ln", "min", r"\frac", r"\sum", "sqrt"]), max_size=12)
)
def test_any_text_gives_one_number_or_our_error(parts):
    with contextlib.suppress(EquationError):
        equation = parse("Q = " + "".join(parts))
        assert equation.evaluate(dict.fromkeys(equation.symbols, 1.5)).shape == ()

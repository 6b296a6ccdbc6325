"""The colours and the matplotlib settings that all our static charts share."""

from typing import Any

BLUE, ORANGE, GREY = "#2563a8", "#d97a1e", "#9aa3ad"
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a user's column name must not start a formula
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.hashsalt": "qoelab",  # the same chart gives the same file
    "svg.fonttype": "none",  # text stays text, which the browser draws
}

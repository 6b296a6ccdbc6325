"""Checks that an extra, which is an optional group of dependencies, is installed."""

from importlib.util import find_spec

from storage.errors import QoelabError

_MODULES_BY_EXTRA = {
    "modeling": (
        "lightgbm",
        "matplotlib",
        "openpyxl",
        "python_calamine",
        "pytorch_tabnet",
        "sklearn",
        "torch",
    ),
    "llm": ("openai", "peft", "pypdf", "torch", "transformers"),
    "dask": ("distributed",),
}


class MissingExtraError(QoelabError):
    """An extra is needed but not installed. The message gives the command that installs it."""

    def __init__(self, extra: str) -> None:
        super().__init__(f"this needs the {extra} extra. In qoelab's folder: pip install '.[{extra}]'")


def is_installed(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES_BY_EXTRA[extra])


def require(extra: str) -> None:
    """Raises MissingExtraError unless the extra is installed. It imports none of its modules."""
    if not is_installed(extra):
        raise MissingExtraError(extra)

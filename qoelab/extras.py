"""Says how to install an extra that a command needs."""

from importlib.util import find_spec

from qoelab.terminal import FAILED, fail

_MODULES = {
    "modeling": ("jinja2", "matplotlib", "python_calamine", "pytorch_tabnet", "sklearn", "torch"),
    "dask": ("distributed",),
}


def require(extra: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        fail(f"this needs the {extra} extra. In qoelab's folder: pip install '.[{extra}]'", FAILED)

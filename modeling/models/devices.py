"""Chooses whether PyTorch's networks run on the CPU or on a GPU."""

from storage.errors import InputError


def choose_device(requested: str = "auto") -> str:
    """Returns "cpu" or "cuda". With "auto" it takes a CUDA GPU where there is one."""
    import torch  # it takes seconds to load

    if requested not in ("auto", "cpu", "cuda"):
        raise InputError(f"the device is auto, cpu or cuda, not {requested!r}")
    if requested == "cpu":
        return "cpu"
    if torch.cuda.is_available():
        return "cuda"
    if requested == "cuda":
        raise InputError('PyTorch finds no CUDA GPU here; `device="auto"` takes one where there is one')
    return "cpu"

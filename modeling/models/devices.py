"""Where the networks run."""

from storage.errors import InputError


def choose_device(asked: str = "auto") -> str:
    import torch

    if asked not in ("auto", "cpu", "cuda"):
        raise InputError(f"the device is auto, cpu or cuda, not {asked!r}")
    if asked == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch finds no CUDA GPU here; --device auto takes one where there is one")
    return "cuda" if asked != "cpu" and torch.cuda.is_available() else "cpu"

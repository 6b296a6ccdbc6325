"""Where the networks run."""

from storage.errors import RequestError


def choose_device(asked: str = "auto") -> str:
    import torch

    if asked not in ("auto", "cpu", "cuda"):
        raise RequestError(f"the device is auto, cpu or cuda, not {asked!r}")
    if asked == "cuda" and not torch.cuda.is_available():
        raise RequestError("PyTorch finds no CUDA GPU here; --device auto takes one where there is one")
    return "cuda" if asked != "cpu" and torch.cuda.is_available() else "cpu"

"""Paths to the data sets that lie beside the checkout, in ../shared."""

import gzip
import json
import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_path(*parts: str) -> Path:
    """The file or folder under ../shared. Without it the test is skipped, or fails in CI."""
    path = SHARED.joinpath(*parts)
    if not path.exists():
        reason = f"{path} is absent: it holds third-party data that the repository may not carry"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return path


def reference_cases(name: str) -> list[tuple[dict, dict]]:
    """The inputs and the expected outputs of one model beyond P.1203's Mode 0."""
    with gzip.open(shared_path("p1203", "beyond-mode0", "reference-cases", f"{name}.jsonl.gz")) as lines:
        return [(case["input"], case["expected"]) for case in map(json.loads, lines)]

"""Paths to the data sets that lie beside the checkout, in ../shared."""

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

import pytest

from scoring.p1203.model import FOREST_VARIABLE
from tests.scoring.p1203.builders import hide_package


@pytest.fixture(autouse=True)
def _no_trees_from_the_caller(monkeypatch):
    monkeypatch.delenv(FOREST_VARIABLE, raising=False)
    hide_package(monkeypatch)

import contextlib

import pytest
from fastapi.testclient import TestClient

from qoelab.dashboard.app import make_app
from qoelab.dashboard.state import DashboardState


@pytest.fixture
def visit():
    """Gives a client of a dashboard on that store."""
    with contextlib.ExitStack() as stack:

        def client(address, token=None):
            app = make_app(stack.enter_context(DashboardState(str(address))), token)
            return stack.enter_context(TestClient(app, "http://localhost:8203"))

        yield client


@pytest.fixture
def client(visit, store, address):
    return visit(address)

import contextlib
import random
from itertools import product

import pytest
from fastapi.testclient import TestClient

from qoelab.dashboard.app import make_app
from qoelab.dashboard.state import DashboardState
from storage.store import Store
from tests.stored import add, row


@pytest.fixture
def visit():
    """Gives a client of a dashboard on that store."""
    with contextlib.ExitStack() as stack:

        def client(address, token=None, **settings):
            app = make_app(stack.enter_context(DashboardState(str(address), **settings)), token)
            return stack.enter_context(TestClient(app, "http://localhost:8203"))

        yield client


@pytest.fixture
def client(visit, store, address):
    return visit(address)


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """A store of ten targets, measured hourly for ten days from two ISPs.

    The best target, t9, collapsed on isp=B for ten hours five days before the end.
    """
    rng = random.Random(0)

    def session(hour, target, isp):
        fields = {"mos": rng.gauss(3.9 + target / 20, 0.05), "stall_count": 0, "startup_delay_s": 1.0}
        if target == 9 and isp == "B" and 120 <= hour < 130:
            fields = {
                "mos": 1.4,
                "stall_count": 2,
                "cause": "loss",
                "cause_evidence": "9% of pings were lost.",
            }
        where = {"target": f"t{target}", "probe": f"probe-{isp}", "tags": {"isp": isp}, "media_host": "cdn"}
        return row(60 * hour + target, **where, **fields)

    address = tmp_path_factory.mktemp("fleet") / "fleet.db"
    with Store(address, create=True) as store:
        add(store, *(session(*each) for each in product(range(240), range(10), "AB")))
    return address

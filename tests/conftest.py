import os

import pytest
from hypothesis import HealthCheck, settings

from scoring.p1203.model import standin_model

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path_factory):
    """No test sees the caller's store, trees, proxy, recipes or spool."""
    for name in list(os.environ):
        if name.startswith("QOELAB_") and not name.startswith("QOELAB_CHROME"):
            monkeypatch.delenv(name)
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def standin():
    return standin_model()

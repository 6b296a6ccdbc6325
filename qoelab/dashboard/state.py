"""Holds what the dashboard's requests share."""

import contextlib
import threading
import time
from typing import TYPE_CHECKING, Annotated, Self

from fastapi import Depends, Request

import qoelab
from scoring.p1203 import load_model
from storage.address import store_name, store_url
from storage.errors import NoStoreError
from storage.query.good import DEFAULT_THRESHOLDS, GoodThresholds
from storage.store import Store

if TYPE_CHECKING:  # This import needs the modeling extra.
    from modeling.translation.lab import LabModel

_LAB_MAX_AGE_S = 600


class DashboardState:
    """Holds the store, the P.1203 model and the lab's models for requests on any thread.

    The store need not be there yet: each request tries to open it, until one succeeds. `thresholds` say
    what a good session is, where a request does not.
    """

    def __init__(self, address: str, thresholds: GoodThresholds = DEFAULT_THRESHOLDS) -> None:
        self.thresholds = thresholds
        self.store_name = store_name(store_url(address))
        self.model = load_model()
        self._address = address
        self._store: Store | None = None
        self._store_lock = threading.Lock()
        self._lab: LabModel | None = None
        self._lab_expiry = 0.0
        self._lab_lock = threading.Lock()
        # Open the store now, so that any error other than a missing store is raised at start-up.
        with contextlib.suppress(NoStoreError):
            self.store()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._store:
            self._store.close()

    def store(self) -> Store:
        """Returns the open store. Raises NoStoreError while there is none."""
        with self._store_lock:
            if self._store is None:
                self._store = Store(self._address)
            return self._store

    def lab(self) -> "LabModel":
        """Returns the lab's models for the /translate page. They are reloaded after `_LAB_MAX_AGE_S`."""
        with self._lab_lock:
            if self._lab is None or time.monotonic() >= self._lab_expiry:
                self._lab = qoelab.open_lab(self._address)
                self._lab_expiry = time.monotonic() + _LAB_MAX_AGE_S
            return self._lab


def _state_of(request: Request) -> DashboardState:
    state: DashboardState = request.app.state.dashboard
    return state


# FastAPI gives the application's state to a route's parameter of this type.
State = Annotated[DashboardState, Depends(_state_of)]

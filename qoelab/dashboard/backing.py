"""What the dashboard reads from, shared by its requests."""

import contextlib
import threading
import time
from typing import Annotated, Any, Self

from fastapi import Depends, Request

from scoring.p1203 import load_model
from storage.address import store_name, store_url
from storage.errors import NoStoreError
from storage.store import Store

_LAB_KEEPS_S = 600


class Backing:
    """The store need not be there yet."""

    def __init__(self, address: str) -> None:
        self.name = store_name(store_url(address))
        self.model = load_model()
        self._address = address
        self._store: Store | None = None
        self._opening, self._fitting = threading.Lock(), threading.Lock()
        self._lab: Any = None
        self._lab_until = 0.0
        with contextlib.suppress(NoStoreError):
            self.store()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._store:
            self._store.close()

    def store(self) -> Store:
        with self._opening:
            self._store = self._store or Store(self._address)
            return self._store

    def lab(self) -> Any:
        from qoelab.answers import open_lab

        with self._fitting:
            if time.monotonic() >= self._lab_until:
                self._lab, self._lab_until = open_lab(self._address), time.monotonic() + _LAB_KEEPS_S
            return self._lab


def _backing(request: Request) -> Backing:
    backing: Backing = request.app.state.backing
    return backing


Backed = Annotated[Backing, Depends(_backing)]

"""The errors that the store raises."""


class StoreError(Exception):
    """The store cannot be used as asked. The message names the cause."""


class StoreAddressError(StoreError):
    """What the user named, a store or a session in it, is not there."""


class NoStoreError(StoreAddressError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"there is no store at {name}: `qoelab measure URL` makes one, and --db names another"
        )


class RecordError(StoreError):
    """One record cannot be read or written, though others may."""


class RequestError(ValueError):
    """A filter, a query or an export file is wrong as the user gave it."""

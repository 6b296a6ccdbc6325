"""The errors that the store raises."""


class StoreError(Exception):
    """The store cannot be used as asked. The message names the cause."""


class StoreAddressError(StoreError):
    """What the user named, a store or a session in it, is not there."""

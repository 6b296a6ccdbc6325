"""The errors that the collector raises."""

from storage.errors import InputError, QoelabError


class ProbeError(QoelabError):
    """The probe cannot measure, through no fault of the service. The message says how to mend it."""


class PlanError(InputError):
    """What was asked for cannot be measured as given."""

"""The errors that the collector raises."""


class ProbeError(Exception):
    """The probe cannot measure, through no fault of the service. The message says how to mend it."""


class PlanError(ValueError):
    """What was asked for cannot be measured as given."""

"""Re-exports the limits on JSON from `storage.files.reading`."""

from storage.files.reading import check_values, count_values

__all__ = ["check_values", "count_values"]

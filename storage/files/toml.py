"""Re-exports `load_toml` from `storage.files.reading`."""

from storage.files.reading import load_toml

__all__ = ["load_toml"]

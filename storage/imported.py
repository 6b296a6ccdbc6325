"""What an imported HAR says was downloaded."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ImportedLog:
    exporter: str | None

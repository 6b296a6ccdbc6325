"""Gives chunks (runs of frames) the dates at which, by a live manifest, their source produced them."""

from collections.abc import Sequence
from dataclasses import replace

from storage.recording import Chunk


def with_listed_dates(chunks: Sequence[Chunk], date_s: float | None) -> list[Chunk]:
    """Returns the chunks of one track of a segment, dated so that the earliest begins at `date_s`."""
    if date_s is None or not chunks:
        return list(chunks)
    zero_s = date_s - min(chunk.start_s for chunk in chunks)
    return [replace(chunk, listed_epoch_s=round(zero_s + chunk.start_s, 4)) for chunk in chunks]

"""Builds records (QoS-QoE relationships) from measurements. It needs the modeling extra."""

from collections.abc import Sequence
from pathlib import Path

from modeling.data.dataset import Scale
from modeling.data.load import load_or_stored
from modeling.data.table import DatasetOptions
from modeling.literature import measured
from modeling.literature.collection import add_built_records
from storage.literature.record import Record


def build_records(
    data: Path | None,
    address: str,
    *,
    qos: Sequence[str],
    points: int,
    target: str | None,
    scale: tuple[float, float] | None,
    probes: Sequence[str],
    seed: int,
    replace: bool,
) -> tuple[list[Record], list[str]]:
    """Makes records from a set of ratings, or else from the store's sessions, and stores them.

    Args:
        data: A table or a data set's folder.
        address: The store.
        qos: The columns to take as QoS parameters.
        points: The maximum number of sessions in one record.
        target: The column with the ratings. By default it is mos.
        scale: The lowest and the highest possible rating.
        probes: The probes whose sessions to take. By default all.
        seed: The same seed gives the same records.
        replace: Whether to replace the records of an earlier build from the same data.

    Returns:
        The records, and sentences on the data, such as which rows were left out.
    """
    options = DatasetOptions(target, scale=Scale(*scale) if scale else None)
    dataset = load_or_stored(data, address, probes, options)
    records, notes = measured.build(dataset, qos, points=points, seed=seed)
    add_built_records(address, records, replace=replace)
    return records, notes

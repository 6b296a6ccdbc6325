"""A saved model is one JSON document, checked as it is read."""

from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from storage.errors import InputError
from storage.files.reading import explained, read_text
from storage.files.validation import first_fault

MAX_BYTES = 20_000_000
_MADE_BY = {"mos": "`qoelab train`", "warning": "`qoelab train --warning`"}


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Feature(Part):
    """A number has a range, and text its `levels`. `gaps` says whether enough training rows lacked it."""

    name: str
    unit: str | None = None
    least: float | None = None
    greatest: float | None = None
    levels: tuple[str, ...] = ()
    gaps: bool = False


class Card(Part):
    """What a model learned from."""

    data: str
    rows: int
    sessions: int
    label: str
    scale: tuple[float, float]
    features: tuple[Feature, ...]
    learner: str
    made_at: datetime
    qoelab: str
    notes: tuple[str, ...] = ()


_Model = TypeVar("_Model", bound=Part)


def read_model(file: Path, model: type[_Model]) -> _Model:
    """`model` has the fields `format` and `kind`."""
    with explained(f"the model {file}"):
        text = read_text(file, MAX_BYTES)
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        cause = _cause(error, model.model_fields["kind"].default)
        raise InputError(f"the model {file} cannot be used: {cause}") from None


def _cause(error: ValidationError, kind: str) -> str:
    places = [problem["loc"] for problem in error.errors()]
    if ("kind",) in places or ("card",) in places:
        return f"this takes one from {_MADE_BY[kind]}"
    if ("format",) in places:
        return "a newer qoelab made it"
    return f"it is damaged ({first_fault(error)})"

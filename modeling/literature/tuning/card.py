"""What a tuned adapter was trained on, and how. It lies beside the weights."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from modeling.literature.tuning.instances import InstanceSplit
from storage.errors import InputError
from storage.files.reading import explained, read_text
from storage.files.validation import first_fault

NAME = "qoelab.json"
MAX_BYTES = 100_000_000


class Training(BaseModel):
    """The paper's settings. It does not give the rank."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    epochs: Annotated[int, Field(ge=1)] = 1
    batch_size: Annotated[int, Field(ge=1)] = 128
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 2e-4
    max_length: Annotated[int, Field(ge=1)] = 32_768
    rank: Annotated[int, Field(ge=1, le=1024)] = 32


class AdapterCard(BaseModel):
    """`trained_on` has a digest of each point that the model has seen."""

    qoelab_adapter: Literal[1] = 1
    base_model: str
    split: InstanceSplit
    training: Training
    device: str
    instances: int
    too_long: int
    losses: list[float]
    seconds: float
    trained_on: list[str]


def read_card(folder: Path) -> AdapterCard | None:
    """None for a model that `tune` did not make."""
    if not (folder / NAME).is_file():
        return None
    with explained(folder / NAME):
        text = read_text(folder / NAME, MAX_BYTES)
    try:
        return AdapterCard.model_validate_json(text)
    except ValidationError as error:
        raise InputError(
            f"{folder / NAME} is damaged, or from a newer qoelab: {first_fault(error)}"
        ) from None

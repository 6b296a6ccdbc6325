"""Defines an adapter's card: a file beside its weights that says what it was trained on, and how.

An adapter is the small set of extra weights that LoRA fine-tuning trains. An instance is one question with
its answer. The method follows Yu et al. (2026, arXiv:2604.08703).
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from modeling.literature.tuning.instances import InstanceSplit
from storage.errors import InputError
from storage.files.reading import explain_errors, read_text
from storage.files.validation import describe_first_error

CARD_FILE = "qoelab.json"
MAX_BYTES = 100_000_000


class TrainingSettings(BaseModel):
    """Holds the settings of fine-tuning. The defaults are those of Yu et al., who do not give the rank.

    Attributes:
        max_length: The most tokens in one instance.
        rank: The rank of LoRA's matrices.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    epochs: Annotated[int, Field(ge=1)] = 1
    batch_size: Annotated[int, Field(ge=1)] = 128
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 2e-4
    max_length: Annotated[int, Field(ge=1)] = 32_768
    rank: Annotated[int, Field(ge=1, le=1024)] = 32


class AdapterCard(BaseModel):
    """Describes a LoRA adapter that `tune` made.

    Attributes:
        qoelab_adapter: The version of this format.
        instances: How many instances were trained on.
        too_long: How many more were left out because of their length.
        losses: The mean loss per answer token, at each step.
        seconds: How long the training took.
        trained_on: A digest of each point that the model has seen, so that none of them is tested on.
    """

    qoelab_adapter: Literal[1] = 1
    base_model: str
    split: InstanceSplit
    training: TrainingSettings
    device: str
    instances: int
    too_long: int
    losses: list[float]
    seconds: float
    trained_on: list[str]


def read_card(folder: Path) -> AdapterCard | None:
    """Returns the card in a model's folder, or None for a model that `tune` did not make."""
    file = folder / CARD_FILE
    if not file.is_file():
        return None
    with explain_errors(file):
        text = read_text(file, MAX_BYTES)
    try:
        return AdapterCard.model_validate_json(text)
    except ValidationError as error:
        raise InputError(
            f"{file} is damaged, or from a newer qoelab: {describe_first_error(error)}"
        ) from None

"""Which model, at which endpoint, plays each role."""

import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from modeling.literature.endpoint import KEY_VARIABLE, EndpointModel
from storage.errors import InputError
from storage.files.reading import explained
from storage.files.toml import load_toml
from storage.files.validation import first_fault

REVIEWERS = ("reviewer_1", "reviewer_2", "reviewer_3")
ROLES = ("screener", "extractor", "enricher", *REVIEWERS, "reviser")
_MAX_BYTES = 100_000


def choose_models(given: dict[str, Any], file: Path | None) -> dict[str, EndpointModel]:
    """`given` holds for each role but where its table in the file says otherwise."""
    tables = _tables(file) if file else {}
    return {role: choose_model(given, tables.get(role, {}), f"the {role}") for role in ROLES}


def choose_model(given: dict[str, Any], own: dict[str, Any], what: str) -> EndpointModel:
    """The usual key goes only to the endpoint on the command line."""
    settings = {name: value for name, value in given.items() if value is not None} | own
    if not {"endpoint", "model"} <= settings.keys():
        raise InputError(f"{what} needs an --endpoint, such as http://127.0.0.1:8080/v1, and a --model")
    is_usual = str(settings["endpoint"]).rstrip("/") == (given["endpoint"] or "").rstrip("/")
    usual = {"key_variable": KEY_VARIABLE} if is_usual else {}
    try:
        model = EndpointModel.model_validate(usual | settings)
    except ValidationError as error:
        raise InputError(f"{what} has a wrong {first_fault(error)}") from None
    if "key_variable" in own and not os.environ.get(model.key_variable or ""):
        raise InputError(f"the key_variable of {what} names no environment variable that is set")
    return model


def _tables(file: Path) -> dict[str, Any]:
    with explained(f"the roles in {file}"):
        tables = load_toml(file, _MAX_BYTES)
        for name, table in tables.items():
            if name not in ROLES or not isinstance(table, dict):
                raise ValueError(f"it has {name}, but takes only the tables {', '.join(ROLES)}")
    return tables

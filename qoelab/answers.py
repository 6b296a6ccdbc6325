"""The Python functions behind `train`, `predict`, `translate` and `allocate`. Their options are the same."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from collector.lab.sample import SESSIONS
from modeling.augmentation.profiles import BUNDLED, Profile, read_profiles
from modeling.raw_table import RawTable
from modeling.source import SessionSource
from storage.address import default_address
from storage.errors import InputError

if TYPE_CHECKING:
    from modeling.prediction.request import PredictionRequest
    from modeling.translation.lab import Lab

File = str | Path
Table = pd.DataFrame | File
Names = str | Sequence[str] | None
_USUAL = {"rtt_ms": 40.0, "loss_pct": 0.0}


def train(
    out: File,
    *,
    features: Names = None,
    warning: bool = False,
    data: File | None = None,
    target: str | None = None,
    group: str | None = None,
    scale: tuple[float, float] | None = None,
    probe: Names = None,
    profiles: File | None = None,
    seed: int = 42,
    force: bool = False,
    db: File | None = None,
) -> dict[str, Any]:
    """Saves a model, and returns its card."""
    from modeling.data.dataset import Scale
    from modeling.data.load import check_probes, load
    from modeling.data.stored import MOST_SESSIONS
    from modeling.data.table import Choices
    from modeling.prediction import training
    from modeling.prediction.features import choose_features
    from modeling.prediction.model import MosModel
    from modeling.warning.training import train_from
    from scoring.warning.model import WarningModel
    from storage.export.files import writing

    if warning and any((features, data, target, group, scale, profiles)):
        raise InputError(
            "the early warning learns from a store's pings and rates; it takes only --probe and --seed"
        )
    check_probes(data, probe)
    source, asked, viewers = _source(db, probe), _names(features), _profiles(profiles)
    choices = Choices(target, group, Scale(*scale) if scale else None)
    model: MosModel | WarningModel
    with writing(Path(out), overwrite=force, store_name=str(data or source.address), private=False) as output:
        if warning:
            model = train_from(source, seed)
        else:
            rows = (
                load(Path(data), choices)
                if data
                else training.session_data(source, asked, choices, most=MOST_SESSIONS)
            )
            model = training.train(rows, choose_features(rows, asked), viewers, seed=seed)
        output.write(model.model_dump_json().encode() + b"\n")
    return {"kind": model.kind, **model.card.model_dump(mode="json"), "validation": model.validation}


def predict(
    table: Table | None = None,
    *,
    model: File | None = None,
    profile: str | None = None,
    profiles: File | None = None,
    ratings: Table | None = None,
    db: File | None = None,
    **figures: float | str,
) -> pd.DataFrame | dict[str, Any]:
    """For figures, one answer. For a table, a copy with columns added, and the model in `attrs["model"]`."""
    request = prediction_request(model=model, profile=profile, profiles=profiles, ratings=ratings, db=db)
    if table is None:
        return request.for_figures(figures)
    if figures:
        raise InputError(f"give a table or figures such as {min(figures)}, not both")
    answers = request.for_table(RawTable.of(table))
    answers.table.attrs["model"] = answers.about
    return answers.table


def translate(
    *,
    mos: float | None = None,
    throughput_kbps: float | None = None,
    rtt_ms: float | None = None,
    loss_pct: float | None = None,
    profile: str | None = None,
    device: str | None = None,
    player: str | None = None,
    content: str | None = None,
    profiles: File | None = None,
    db: File | None = None,
    lab: "Lab | None" = None,
) -> dict[str, Any]:
    """With `mos`, the links that reach it; else what a link gives. `open_lab` gives a `lab` to reuse."""
    from modeling.translation.forward import forward
    from modeling.translation.published import with_literature
    from modeling.translation.reverse import reverse

    link = {"throughput_kbps": throughput_kbps, "rtt_ms": rtt_ms, "loss_pct": loss_pct}
    if mos is None and throughput_kbps is None:
        raise InputError("give a link's --throughput-kbps, or the --mos to be reached")
    lab = lab or open_lab(db, profiles)
    viewing = lab.viewing(profile, device, player, content)
    if mos is not None:
        return with_literature(lab, reverse(lab, viewing, mos, **link), link)
    given = {name: value for name, value in link.items() if value is not None}
    answer = forward(lab, viewing, **_USUAL | given)
    return with_literature(lab, answer | {"assumed": [name for name in link if name not in given]}, link)


def allocate(
    viewers: Table,
    capacity_kbps: float,
    *,
    objective: Literal["mean", "worst"] = "mean",
    profiles: File | None = None,
    db: File | None = None,
    lab: "Lab | None" = None,
) -> dict[str, Any]:
    """The rates that give a cell's viewers the best mean MOS, or the best worst one."""
    from modeling.translation import cell

    written = RawTable.of(viewers)
    return cell.allocate(lab or open_lab(db, profiles), written, capacity_kbps, objective)


def open_lab(db: File | None = None, profiles: File | None = None) -> "Lab":
    """The measured links that `translate` and `allocate` answer from."""
    from modeling.literature.collection import accepted
    from modeling.translation.lab import Lab
    from modeling.translation.links import lab_sessions
    from scoring.p1203 import load_model

    viewers, source = _profiles(profiles), _source(db)
    return Lab(*lab_sessions(source), viewers, load_model(), accepted(source.address))


def prediction_request(
    *, model: File | None, profile: str | None, profiles: File | None, ratings: Table | None, db: File | None
) -> "PredictionRequest":
    from modeling.prediction.request import PredictionRequest

    if model and profiles:
        raise InputError(
            "a saved model has the profiles that it was trained with; give --profiles to `train`"
        )
    own = None if ratings is None else RawTable.of(ratings)
    return PredictionRequest(_source(db), Path(model) if model else None, profile, _profiles(profiles), own)


def _source(db: File | None, probe: Names = None) -> SessionSource:
    return SessionSource(str(db or default_address()), SESSIONS, _names(probe))


def _profiles(file: File | None) -> dict[str, Profile]:
    return read_profiles(Path(file or BUNDLED))


def _names(given: Names) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())

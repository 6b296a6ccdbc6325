"""Turns records into chat instances, fine-tunes a language model on them, and evaluates models.

A record is one relationship between QoS and QoE. An instance is a question on a record, with its answer.
Tuning saves an adapter, which is a small set of LoRA weights, and a card that describes how it was trained.
"""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from modeling.literature.collection import accepted_records
from modeling.literature.tuning import evaluation, model_loaders
from modeling.literature.tuning.card import AdapterCard, TrainingSettings, read_card
from modeling.literature.tuning.instances import InstanceSplit, SplitUnit
from modeling.literature.tuning.results import EvaluationReport
from modeling.models.devices import choose_device
from qoelab.api.progress import TrackProgress
from qoelab.extras import require
from storage.errors import InputError
from storage.export.files import open_output
from storage.literature.record import PointOrigin


@dataclass(frozen=True)
class SplitOverrides:
    """Holds the parts of an `InstanceSplit` that the user named. The others are None or empty."""

    by: SplitUnit | None
    seed: int | None
    origins: Sequence[PointOrigin]

    def applied_to(self, split: InstanceSplit) -> InstanceSplit:
        return replace(
            split,
            by=self.by or split.by,
            seed=split.seed if self.seed is None else self.seed,
            origins=tuple(self.origins or split.origins),
        )


def write_instances(address: str, split: InstanceSplit, folder: Path, *, overwrite: bool) -> tuple[int, int]:
    """Writes train.jsonl and test.jsonl into the folder, and returns the number of instances in each."""
    train, test = split.parts(accepted_records(address))
    folder.mkdir(parents=True, exist_ok=True)
    # Neither file appears until both are written.
    with contextlib.ExitStack() as stack:
        for name, instances in (("train.jsonl", train), ("test.jsonl", test)):
            output = stack.enter_context(open_output(folder / name, overwrite=overwrite, store_name=address))
            for instance in instances:
                output.write(json.dumps(instance.document(), ensure_ascii=False).encode() + b"\n")
    return len(train), len(test)


def tune_model(
    model: str,
    out: Path,
    address: str,
    *,
    split: InstanceSplit,
    training: TrainingSettings,
    limit: int | None,
    device: str,
    track: TrackProgress,
) -> AdapterCard:
    """Fine-tunes a language model with LoRA, saves the adapter, and returns its card.

    Args:
        model: A causal model's name on Hugging Face, or its folder.
        out: A new folder for the adapter.
        address: The store.
        split: Which instances are held out.
        training: The hyperparameters.
        limit: The maximum number of instances to train on.
        device: One of auto, cpu and cuda.
        track: Shows the progress.
    """
    train, _ = split.parts(accepted_records(address))
    from modeling.literature.tuning import lora  # It needs the llm extra, and takes seconds to load.

    with track(f"Tuning {model}") as update:
        return lora.tune(model, train[:limit], split, training, out, choose_device(device), update)


def evaluate_models(
    local_model: str | None,
    endpoint: dict[str, Any],
    address: str,
    *,
    overrides: SplitOverrides,
    limit: int | None,
    device: str,
    cache: Path | None,
    track: TrackProgress,
) -> EvaluationReport:
    """Evaluates the baselines, and a local or remote model if one is named, on held-out instances.

    Args:
        local_model: A name on Hugging Face, or a folder. An adapter is judged on the split of its tuning.
        endpoint: The URL, model, temperature and max_tokens of a remote model. All are None without one.
        address: The store.
        overrides: How the split differs from the adapter's, or from the default.
        limit: The maximum number of instances to test on.
        device: One of auto, cpu and cuda.
        cache: The folder for the endpoint's replies. By default it is in the user's cache.
        track: Shows the progress.
    """
    is_remote = any(value is not None for value in endpoint.values())
    if local_model and is_remote:
        raise InputError("name a local model, or an --endpoint with its --model, but not both")
    if local_model or is_remote:
        require("llm")
    card = read_card(Path(local_model)) if local_model else None
    split = overrides.applied_to(card.split if card else InstanceSplit())
    if card and (split.by, split.seed) != (card.split.by, card.split.seed):
        raise InputError(
            f"{local_model} must be judged on its own split: "
            f"by {card.split.by}, with the seed {card.split.seed}"
        )
    instances = evaluation.held_out_instances(accepted_records(address), split, card, limit)
    with contextlib.ExitStack() as stack:
        models = {}
        if local_model:
            models = model_loaders.local(local_model, card, choose_device(device))
        elif is_remote:
            # These imports need the llm extra. They are here so that the baselines can run without it.
            from modeling.literature.endpoint import ChatClient
            from modeling.literature.extraction.roles import choose_model

            remote_model = choose_model(endpoint, {}, "the evaluation")
            models = model_loaders.remote(stack.enter_context(ChatClient(cache)), remote_model)
        with track("Judging") as update:
            return evaluation.evaluate(instances, split, models, update)

"""LoRA fine-tuning, with the loss on the answer alone."""

import math
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import peft
import torch

from modeling.literature.tuning import card
from modeling.literature.tuning.card import AdapterCard, Training
from modeling.literature.tuning.instances import Instance, InstanceSplit
from modeling.literature.tuning.language_model import LanguageModel
from storage.errors import InputError

# The tokens of a question, and of its answer.
Example = tuple[list[int], list[int]]
Progress = Callable[[float | None, str], None]


def tune(
    name: str,
    instances: Sequence[Instance],
    split: InstanceSplit,
    training: Training,
    out: Path,
    device: str,
    progress: Progress,
) -> AdapterCard:
    """The folder is made whole or not at all. An instance that is too long is left out, and never cut."""
    if out.exists() or not out.resolve().parent.is_dir():
        raise InputError(f"{out} must be a new folder's name, in a folder that exists")
    if card.read_card(Path(name)):
        raise InputError(f"{name} is tuned already; name the model that it was made from")
    with tempfile.TemporaryDirectory(prefix=".qoelab-", dir=out.resolve().parent) as scratch:
        model, started = LanguageModel(name, device), time.monotonic()
        limit = min(training.max_length, model.context)
        every = {
            each: (model.question_ids(each.question()), model.answer_ids(each.answer())) for each in instances
        }
        examples = {each: example for each, example in every.items() if sum(map(len, example)) <= limit}
        if not examples:
            raise InputError(f"every instance is longer than {limit:,} tokens")
        torch.manual_seed(split.seed)
        config = peft.LoraConfig(
            task_type="CAUSAL_LM", r=training.rank, lora_alpha=training.rank, target_modules="all-linear"
        )
        network = peft.get_peft_model(model.network, config)
        if device == "cuda":  # there memory runs out before patience
            network.gradient_checkpointing_enable({"use_reentrant": False})
        losses = _train(network, _batches(list(examples.values()), training, split.seed), training, progress)
        made = AdapterCard(
            base_model=str(Path(name).resolve()) if Path(name).is_dir() else name,
            split=split,
            training=training,
            device=device,
            instances=len(examples),
            too_long=len(every) - len(examples),
            losses=losses,
            seconds=round(time.monotonic() - started, 1),
            trained_on=sorted(split.seen(examples)),
        )
        draft = Path(scratch, "adapter")
        network.save_pretrained(str(draft), save_embedding_layers=False)
        (draft / "README.md").unlink(missing_ok=True)  # an empty form
        (draft / card.NAME).write_text(made.model_dump_json(indent=2), encoding="utf-8")
        draft.rename(out)
    return made


def answer_loss(network: Any, example: Example) -> torch.Tensor:
    """Summed over the answer's tokens. Only their logits are computed, which spares most of the memory."""
    question, answer = example
    ids = torch.tensor([question + answer[:-1]], device=network.device)
    logits = network(input_ids=ids, logits_to_keep=len(answer), use_cache=False).logits[0, -len(answer) :]
    return torch.nn.functional.cross_entropy(logits.float(), ids.new_tensor(answer), reduction="sum")


def _batches(examples: list[Example], training: Training, seed: int) -> list[list[Example]]:
    generator, size = random.Random(seed), training.batch_size
    epochs = (generator.sample(examples, len(examples)) for _ in range(training.epochs))
    return [order[at : at + size] for order in epochs for at in range(0, len(order), size)]


def _train(network: Any, batches: list[list[Example]], training: Training, progress: Progress) -> list[float]:
    """A batch's examples pass one by one, so that it needs no padding and no more memory than its longest."""
    weights = [each for each in network.parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=training.learning_rate, weight_decay=0)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / len(batches))
    losses: list[float] = []
    network.train()
    for step, batch in enumerate(batches):
        tokens, total = sum(len(answer) for _, answer in batch), 0.0
        remark = f"step {step + 1} of {len(batches)}" + "".join(f", loss {loss:.3f}" for loss in losses[-1:])
        for number, example in enumerate(batch):
            progress((step + number / len(batch)) / len(batches), remark)
            loss = answer_loss(network, example) / tokens
            loss.backward()
            total += loss.item()
        if not math.isfinite(total):
            raise InputError(f"training broke down at step {step + 1}; lower the --learning-rate")
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(round(total, 4))
    return losses

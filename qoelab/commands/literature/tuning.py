"""`qoelab literature instances`, `tune` and `evaluate`."""

import contextlib
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from qoelab.commands.literature.options import CacheOption, Group, with_endpoint
from qoelab.extras import require
from qoelab.learning_options import SeedOption
from qoelab.options import DEFAULT_STORE, ForceOption, JsonOption, StoreOption
from qoelab.terminal import err, fail, plain, print_json

if TYPE_CHECKING:
    from modeling.literature.tuning.instances import InstanceSplit, Unit

Origin = StrEnum("Origin", "measured source computed unknown")
_BY = "What stays on one side. The paper splits by instance."
SplitOption = Annotated[Literal["record", "instance"], typer.Option(help=_BY)]
OriginOption = Annotated[list[Origin] | None, typer.Option(help="Hold out only points of this origin.")]
LimitOption = Annotated[int | None, typer.Option(min=1, help="Take only so many instances.")]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda"], typer.Option(help="auto takes a GPU where there is one.")
]


def _split(by: "Unit", seed: int, origins: list[Origin] | None) -> "InstanceSplit":
    from pydantic import TypeAdapter

    from modeling.literature.tuning.instances import InstanceSplit

    return TypeAdapter(InstanceSplit).validate_python(
        {"by": by, "seed": seed, "origins": list(map(str, origins or ()))}
    )


def instances(
    folder: Annotated[Path, typer.Argument(help="For train.jsonl and test.jsonl.")],
    split: SplitOption = "record",
    origin: OriginOption = None,
    seed: SeedOption = 42,
    force: ForceOption = False,
    db: StoreOption = DEFAULT_STORE,
) -> None:
    """Write the chat instances, for another tool to train on."""
    import json

    from modeling.literature.collection import accepted
    from qoelab.error_handling import reported
    from storage.export.files import writing

    with reported(), contextlib.ExitStack() as files:
        train, test = _split(split, seed, origin).parts(accepted(db))
        folder.mkdir(parents=True, exist_ok=True)
        for name, part in (("train", train), ("test", test)):
            output = files.enter_context(writing(folder / f"{name}.jsonl", overwrite=force, store_name=db))
            output.writelines(
                json.dumps(each.document(), ensure_ascii=False).encode() + b"\n" for each in part
            )
    err.print(
        plain(f"Wrote {len(train):,} instances to train on and {len(test):,} to test on into {folder}."),
        soft_wrap=True,
    )


def tune(
    model: Annotated[str, typer.Argument(help="A causal model's name on Hugging Face, or its folder.")],
    out: Annotated[Path, typer.Argument(help="A new folder for the adapter.")],
    split: SplitOption = "record",
    origin: OriginOption = None,
    limit: LimitOption = None,
    epochs: int = 1,
    batch_size: int = 128,
    learning_rate: float = 2e-4,
    max_length: Annotated[int, typer.Option(help="In tokens; a longer instance is left out.")] = 32_768,
    rank: Annotated[int, typer.Option(help="LoRA's.")] = 32,
    device: DeviceOption = "auto",
    seed: SeedOption = 42,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Fine-tune a language model with LoRA to translate between QoS and QoE."""
    require("llm")
    from pydantic import ValidationError

    from modeling.literature.collection import accepted
    from modeling.literature.tuning.card import Training
    from modeling.models.devices import choose_device
    from qoelab.error_handling import reported
    from qoelab.views.literature.runs import print_tuning
    from qoelab.views.progress import progress_bar
    from storage.files.validation import first_fault

    try:
        training = Training(
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            max_length=max_length,
            rank=rank,
        )
    except ValidationError as error:
        fail("--" + first_fault(error).replace("_", "-"))
    with reported():
        chosen = _split(split, seed, origin)
        train = chosen.parts(accepted(db))[0][:limit]
        from modeling.literature.tuning import lora

        with progress_bar(f"Tuning {model}") as update:
            card = lora.tune(model, train, chosen, training, out, choose_device(device), update)
    made = card.model_dump(mode="json", exclude={"trained_on"})
    print_json(made) if json else print_tuning(made, str(out))


@with_endpoint
def evaluate(
    endpoint: Group,
    local: Annotated[
        str | None,
        typer.Argument(metavar="[MODEL]", help="A name on Hugging Face, or a folder, such as `tune` makes."),
    ] = None,
    split: Annotated[
        Literal["record", "instance"] | None, typer.Option(help=f"{_BY} By default record.")
    ] = None,
    origin: OriginOption = None,
    limit: LimitOption = None,
    device: DeviceOption = "auto",
    seed: Annotated[int | None, typer.Option(help="Of the split; by default 42.")] = None,
    cache: CacheOption = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Judge a local model or an endpoint beside three baselines; with neither, the baselines alone."""
    remote = any(value is not None for value in endpoint.values())
    if local and remote:
        fail("name a local model, or an --endpoint with its --model, but not both")
    if local or remote:
        require("llm")
    from modeling.literature.collection import accepted
    from modeling.literature.tuning import evaluation, repliers
    from modeling.literature.tuning.card import read_card
    from modeling.models.devices import choose_device
    from qoelab.error_handling import reported
    from qoelab.views.literature.runs import print_evaluation
    from qoelab.views.progress import progress_bar

    with reported(), contextlib.ExitStack() as stack:
        card = read_card(Path(local)) if local else None
        usual = card.split if card else _split("record", 42, None)
        chosen = _split(
            split or usual.by,
            usual.seed if seed is None else seed,
            origin or list(map(Origin, usual.origins)),
        )
        if card and (chosen.by, chosen.seed) != (usual.by, usual.seed):
            fail(f"{local} must be judged on its own split: by {usual.by}, with the seed {usual.seed}")
        tested = evaluation.held_out(accepted(db), chosen, card, limit)
        models = repliers.local(local, card, choose_device(device)) if local else {}
        if remote:
            from modeling.literature.endpoint import Asker
            from modeling.literature.extraction.roles import choose_model

            model = choose_model(endpoint, {}, "the evaluation")
            models = repliers.remote(stack.enter_context(Asker(cache)), model)
        with progress_bar("Judging") as update:
            found = evaluation.evaluate(tested, chosen, models, update)
    (print_json if json else print_evaluation)(found)

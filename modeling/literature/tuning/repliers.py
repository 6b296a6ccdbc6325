"""The models that can be evaluated: on this machine, with or without an adapter, or at an endpoint."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from modeling.literature.tuning.card import AdapterCard
from modeling.literature.tuning.evaluation import Replier
from modeling.literature.tuning.instances import Instance

if TYPE_CHECKING:
    from modeling.literature.endpoint import Asker, EndpointModel


def local(name: str, card: AdapterCard | None, device: str) -> dict[str, Callable[[], Replier]]:
    """An adapter is judged beside the model that it was made from."""
    if card is None:
        return {name: partial(_loaded, name, device, None)}
    return {
        "before tuning": partial(_loaded, card.base_model, device, None),
        "after tuning": partial(_loaded, card.base_model, device, Path(name)),
    }


def remote(asker: "Asker", model: "EndpointModel") -> dict[str, Callable[[], Replier]]:
    from modeling.literature.endpoint import EndpointError, ReplyError

    answered = refused = 0

    def reply(instance: Instance) -> str | None:
        nonlocal answered, refused
        try:
            text = asker.reply(model, instance.question())[0]
        except ReplyError as error:
            refused += 1
            if not answered and refused >= 3:  # then it is the settings, and not one long question
                raise EndpointError(str(error)) from None
            return None
        answered += 1
        return text

    return {model.model: lambda: reply}


def _loaded(name: str, device: str, adapter: Path | None) -> Replier:
    from modeling.literature.tuning.language_model import LanguageModel

    model = LanguageModel(name, device, adapter)
    # Three times the room that the right answer takes.
    return lambda each: model.reply(each.question(), 3 * len(model.answer_ids(each.answer())))

"""Makes the loaders of the models to evaluate: a local one, with or without an adapter, or a remote one.

The libraries are imported late, because evaluating the baselines alone needs neither PyTorch nor openai.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from modeling.literature.tuning.card import AdapterCard
from modeling.literature.tuning.evaluation import AskModel, ModelLoader
from modeling.literature.tuning.instances import Instance

if TYPE_CHECKING:
    from modeling.literature.endpoint import ChatClient, EndpointModel

# A local model's reply may be this many times as long as the right answer.
_REPLY_LENGTH_FACTOR = 3
# If this many requests fail before any succeeds, the cause is probably wrong settings and not one long
# question, so the evaluation stops.
_MAX_INITIAL_FAILURES = 3


def local(name: str, card: AdapterCard | None, device: str) -> dict[str, ModelLoader]:
    """Returns the loader of a local model, by name. For a tuned model, adds a loader of its base model."""
    if card is None:
        return {name: partial(_load_local_model, name, device, None)}
    return {
        "before tuning": partial(_load_local_model, card.base_model, device, None),
        "after tuning": partial(_load_local_model, card.base_model, device, Path(name)),
    }


def remote(client: "ChatClient", model: "EndpointModel") -> dict[str, ModelLoader]:
    """Returns the loader of a model at an endpoint, by name."""
    from modeling.literature.endpoint import EndpointError, ReplyError

    has_answered = False
    failures = 0

    def ask(instance: Instance) -> str | None:
        nonlocal has_answered, failures
        try:
            completion = client.ask(model, instance.question())
        except ReplyError as error:
            failures += 1
            if not has_answered and failures >= _MAX_INITIAL_FAILURES:
                raise EndpointError(str(error)) from None
            return None
        has_answered = True
        return completion.text

    return {model.model: lambda: ask}


def _load_local_model(name: str, device: str, adapter: Path | None) -> AskModel:
    from modeling.literature.tuning.language_model import LanguageModel

    model = LanguageModel(name, device, adapter)

    def ask(instance: Instance) -> str | None:
        max_tokens = _REPLY_LENGTH_FACTOR * len(model.answer_ids(instance.answer()))
        return model.reply(instance.question(), max_tokens)

    return ask

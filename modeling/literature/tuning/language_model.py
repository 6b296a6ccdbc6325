"""A causal language model on this machine, by its name on the hub or its folder."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import peft
import torch
import transformers

from modeling.literature.prompting import Message, prompt
from storage.errors import InputError


class LanguageModel:
    """Code that comes with a model is never run."""

    def __init__(self, name: str, device: str, adapter: Path | None = None) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device = device
        halved = device == "cuda" and torch.cuda.is_bf16_supported()
        with _explained(name):
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self.network: Any = transformers.AutoModelForCausalLM.from_pretrained(
                name, trust_remote_code=False, dtype=torch.bfloat16 if halved else torch.float32
            )
        self.context: int = getattr(self.network.config.get_text_config(), "max_position_embeddings", 2**31)
        if adapter:
            with _explained(str(adapter)):
                self.network = peft.PeftModel.from_pretrained(self.network, str(adapter)).merge_and_unload()
        self.network.to(device).eval()

    def question_ids(self, messages: Sequence[Message]) -> list[int]:
        if not self.tokenizer.chat_template:
            return list(
                self.tokenizer.encode(prompt("plain_chat", messages=messages), split_special_tokens=True)
            )
        # Text from a record must not be able to end its turn.
        inert = [message | {"content": self._inert(message["content"])} for message in messages]
        text = self.tokenizer.apply_chat_template(
            inert, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def answer_ids(self, answer: str) -> list[int]:
        return [
            *self.tokenizer.encode(self._inert(answer), add_special_tokens=False),
            self.tokenizer.eos_token_id,
        ]

    def reply(self, messages: Sequence[Message], most_tokens: int) -> str | None:
        """The likeliest token each time. None where the question is too long for the model."""
        asked = self.question_ids(messages)
        if (room := min(most_tokens, self.context - len(asked))) < 1:
            return None
        ids, own = torch.tensor([asked], device=self.device), self.network.generation_config.eos_token_id
        ends = [self.tokenizer.eos_token_id, *(own if isinstance(own, list) else [own] * (own is not None))]
        with torch.inference_mode():
            found = self.network.generate(
                input_ids=ids,
                attention_mask=torch.ones_like(ids),
                do_sample=False,
                repetition_penalty=1.0,
                max_new_tokens=room,
                eos_token_id=ends,
                pad_token_id=ends[0],
            )
        return str(self.tokenizer.decode(found[0, len(asked) :], skip_special_tokens=True))

    def _inert(self, text: str) -> str:
        """It is JSON, in which an escape means the same."""
        for token in self.tokenizer.added_tokens_decoder.values():
            if token.special and token.content.startswith("<"):
                text = text.replace(token.content, "\\u003c" + token.content[1:])
        return text


@contextlib.contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub, the tokenizer and the weights each have their own types
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{name} cannot be loaded as a causal language model: {cause}") from None

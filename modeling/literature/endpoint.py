"""Asks a model at an OpenAI-compatible endpoint. Every reply is kept, so that none is paid for twice."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import openai
from platformdirs import user_cache_path
from pydantic import AfterValidator, AnyHttpUrl, BaseModel, ConfigDict, Field, ValidationError

from modeling.literature.prompting import Message, json_part, prompt
from storage.errors import QoelabError
from storage.files.atomic import replace_file
from storage.files.validation import first_fault

KEY_VARIABLE = "QOELAB_LLM_KEY"
ATTEMPTS = 3
RETRIES = 4
TIMEOUT_S = 900


class Shape(BaseModel):
    """What a structured reply must fit."""

    @classmethod
    def before_the_cut(cls, text: str) -> Self | None:
        """What can be used of a reply that was cut off."""
        return None


Reply = TypeVar("Reply", bound=Shape)


class EndpointError(QoelabError, OSError):
    """No request to it will succeed for now."""


class ReplyError(QoelabError):
    """This request got no reply that can be used, though others may."""


class RefusedError(ReplyError):
    """The endpoint would not take the request. Nothing is kept of that, so the next run asks again."""


class CutError(ReplyError):
    """The reply ran past its limit, but `part` of it was whole by then."""

    def __init__(self, message: str, part: Any) -> None:
        super().__init__(message)
        self.part = part


def _without_secrets(url: AnyHttpUrl) -> AnyHttpUrl:
    if url.username or url.password or url.query:
        raise ValueError(f"it must have no password or query; a key goes in {KEY_VARIABLE}")
    return url


class EndpointModel(BaseModel):
    """`key_variable` names the environment variable that holds the endpoint's key."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)

    endpoint: Annotated[AnyHttpUrl, AfterValidator(_without_secrets)]
    model: Annotated[str, Field(min_length=1)]
    key_variable: str | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    max_tokens: Annotated[int, Field(ge=1)] = 16_000

    @property
    def url(self) -> str:
        return str(self.endpoint).rstrip("/").removesuffix("/chat/completions")

    @property
    def is_local(self) -> bool:
        """Then no proxy may see the key and the papers."""
        return bool(re.fullmatch(r"localhost|127[\d.]+|0\.0\.0\.0|\[::1\]", self.endpoint.host or ""))

    @property
    def limit(self) -> dict[str, int]:
        """Ollama ignores the newer name, and OpenAI's reasoning models refuse the older."""
        is_hosted = self.endpoint.scheme == "https"
        return {"max_completion_tokens" if is_hosted else "max_tokens": self.max_tokens}


class Asker:
    """Counts the replies that were `paid` for, with their `tokens`, and those that were `cached`."""

    def __init__(self, cache: Path | None = None) -> None:
        self._cache = cache or user_cache_path("qoelab") / "replies"
        self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._clients: dict[EndpointModel, Any] = {}
        self.paid = self.cached = self.tokens = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for client in self._clients.values():
            client.close()

    def structured(self, model: EndpointModel, messages: Sequence[Message], shape: type[Reply]) -> Reply:
        """A reply that does not fit is asked for again, with what was wrong, unless a part is of use."""
        schema = openai.pydantic_function_tool(shape)["function"]["parameters"]
        form = {
            "type": "json_schema",
            "json_schema": {"name": shape.__name__, "strict": True, "schema": schema},
        }
        asked = list(messages)
        for attempt in range(2, ATTEMPTS + 2):
            text, is_cut = self.reply(model, asked, response_format=form)
            try:
                return shape.model_validate_json(json_part(text))
            except ValidationError as error:
                fault = f"it was cut off at {model.max_tokens:,} tokens" if is_cut else first_fault(error)
            if is_cut and (part := shape.before_the_cut(json_part(text))):
                raise CutError(f"{model.model}'s reply was cut off at {model.max_tokens:,} tokens", part)
            again = messages[-1]["content"] + "\n\n" + prompt("again", fault=fault, attempt=attempt)
            asked[-1] = {"role": "user", "content": again}
        raise ReplyError(f"{model.model} gave no valid reply in {ATTEMPTS} attempts: {fault}")

    def reply(self, model: EndpointModel, messages: Sequence[Message], **more: Any) -> tuple[str, bool]:
        """The text, and whether it was cut off."""
        request = {"model": model.model, "messages": messages, **model.limit}
        request |= more | ({} if model.temperature is None else {"temperature": model.temperature})
        digest = hashlib.sha256(json.dumps([model.url, request], sort_keys=True).encode()).hexdigest()
        file = self._cache / f"{digest}.json"
        with contextlib.suppress(FileNotFoundError, ValueError):
            text, is_cut = json.loads(file.read_bytes())
            self.cached += 1
            return text, is_cut
        found = self._sent(model, request)
        replace_file(file, json.dumps(found).encode())
        return found

    def _sent(self, model: EndpointModel, request: dict[str, Any]) -> tuple[str, bool]:
        key = os.environ.get(model.key_variable or "", "").strip()
        if not (key.isascii() and key.isprintable()):
            raise EndpointError(f"{model.key_variable} has a character that no key has")
        if model not in self._clients:
            with _without_openai_settings():
                self._clients[model] = openai.OpenAI(
                    base_url=model.url,
                    api_key=key or "none",
                    max_retries=RETRIES,
                    timeout=openai.Timeout(TIMEOUT_S, connect=15),
                    http_client=openai.DefaultHttpxClient(
                        follow_redirects=False, trust_env=not model.is_local
                    ),
                )
        try:
            completion = self._clients[model].chat.completions.create(**request)
            choice = completion.choices[0]
            found = str(choice.message.content or ""), choice.finish_reason == "length"
        except openai.APIStatusError as error:
            said = str(error.message).replace(key or "\0", "(the key)")[:300]
            if error.status_code in (400, 413, 422):
                raise RefusedError(f"{model.model} refused the request: {said}") from None
            hint = f"; its key goes in {model.key_variable or 'a key_variable'}" * (error.status_code == 401)
            raise EndpointError(
                f"{model.url} answered with status {error.status_code}: {said}{hint}"
            ) from None
        except openai.APIConnectionError as error:
            cause = str(error.__cause__ or error).replace(key or "\0", "(the key)")
            raise EndpointError(f"{model.url} cannot be reached: {cause}") from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise EndpointError(f"{model.url} does not answer as OpenAI's chat API does") from None
        self.paid += 1
        self.tokens += getattr(completion.usage, "total_tokens", None) or 0
        _check_all_was_read(model, request["messages"], getattr(completion.usage, "prompt_tokens", None))
        return found


def _check_all_was_read(model: EndpointModel, messages: Sequence[Message], tokens: int | None) -> None:
    """A word is a token or more. Ollama cuts a request to its context, and answers as if it had read all."""
    words = sum(len(message["content"].split()) for message in messages)
    if tokens and tokens < words:
        raise RefusedError(
            f"{model.model} read only {tokens:,} tokens of {words:,} words; give it a longer context"
        )


@contextlib.contextmanager
def _without_openai_settings() -> Iterator[None]:
    """The client would send the headers and the account that they name to whichever endpoint it has."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        yield
    finally:
        os.environ.update(hidden)

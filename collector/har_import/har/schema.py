"""Declares the parts of HAR 1.2 that we read, as they stand in the file.

Exporters leave out, or write null for, almost any field, so each has a default. For a size or a time,
-1 means unknown. Keys that begin with an underscore are the exporters' own extensions.
"""

from typing import Annotated, Any, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from collector.har_import.errors import HarError
from storage.files.validation import describe_first_error

_Time = Annotated[float, Field(ge=-1e15, le=1e9)]  # in milliseconds, unless the name says seconds
_Size = Annotated[int, Field(le=10**13)]


class _RawObject(BaseModel):
    """A JSON object in a HAR. Its keys are the fields' names in camelCase."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_values(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value not in (None, "", {})}

    @classmethod
    def from_json(cls, data: object, json_path: str) -> Self:
        """Validates the object at `json_path`, or raises a HarError that names the first wrong field."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            # pydantic may name our class. The user knows the object by the specification's name.
            message = describe_first_error(error, within=json_path).replace("instance of Raw", "instance of ")
            raise HarError(message) from error


class RawHeader(_RawObject):
    """One HTTP header."""

    name: str = ""
    value: str = ""


class RawRequest(_RawObject):
    """An entry's request."""

    method: str = "GET"
    url: str = ""
    headers: list[RawHeader] = Field(default_factory=list)


class RawContent(_RawObject):
    """A response's body. `text` is base64 where `encoding` says so."""

    size: _Size = -1
    mime_type: str = ""
    text: str = ""
    encoding: str = ""


class RawResponse(_RawObject):
    """An entry's response."""

    status: int = 0
    status_text: str = ""
    http_version: str = ""
    headers: list[RawHeader] = Field(default_factory=list)
    content: RawContent = Field(default_factory=RawContent)
    redirect_url: str = Field(default="", alias="redirectURL")
    headers_size: _Size = -1
    body_size: _Size = -1
    transfer_size: _Size = Field(default=-1, alias="_transferSize")
    error: Any = Field(default=None, alias="_error")
    failure_text: str = Field(default="", alias="_failureText")  # Playwright
    charles_status: str = Field(default="COMPLETE", alias="_charlesStatus")
    from_disk_cache: bool = False  # chrome-har
    from_service_worker: bool = False  # chrome-har
    via_worker: bool = Field(default=False, alias="_fetchedViaServiceWorker")
    worker_source: str = Field(default="", alias="_serviceWorkerResponseSource")


class RawTimings(_RawObject):
    """How long each phase of a request took."""

    blocked: _Time = -1
    dns: _Time = -1
    connect: _Time = -1
    ssl: _Time = -1
    send: _Time = 0
    wait: _Time = 0
    receive: _Time = 0


class RawEntry(_RawObject):
    """One request with its response. `time` is how long it took, and `pageref` is its page's id."""

    started_date_time: AwareDatetime | None = None
    time: _Time = -1
    pageref: str = ""
    via_worker: bool = Field(default=False, alias="_fetchedViaServiceWorker")
    request: RawRequest = Field(default_factory=RawRequest)
    response: RawResponse = Field(default_factory=RawResponse)
    timings: RawTimings = Field(default_factory=RawTimings)
    server_ip: str = Field(default="", alias="serverIPAddress")
    resource_type: str = Field(default="", alias="_resourceType")
    from_cache: bool | str = Field(default=False, alias="_fromCache")
    fetch_type: str = Field(default="", alias="_fetchType")  # Safari
    error: Any = Field(default=None, alias="_error")
    # qoelab's own HARs say when the request started and each piece came, in seconds on the session's clock.
    started_s: _Time = Field(default=0, alias="_startedS")
    arrivals: list[tuple[_Time, _Size]] = Field(default=[], alias="_arrivals")


class RawPageTimings(_RawObject):
    """How long after its opening a page fired DOMContentLoaded and load."""

    on_content_load: _Time = -1
    on_load: _Time = -1


class RawPage(_RawObject):
    """One page that was opened."""

    id: str = ""
    started_date_time: AwareDatetime | None = None
    title: str = ""
    page_timings: RawPageTimings = Field(default_factory=RawPageTimings)


class RawProgram(_RawObject):
    """The exporter, or the browser."""

    name: str = ""
    version: str = ""

"""The parts of a HAR that we read. Exporters leave out, or write null for, almost any of them."""

from typing import Annotated, Any, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from collector.har_import.errors import HarError
from storage.files.validation import first_fault

_Ms = Annotated[float, Field(ge=-1e15, le=1e9)]
_Size = Annotated[int, Field(le=10**13)]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return (
            {k: v for k, v in given.items() if v not in (None, "", {})} if isinstance(given, dict) else given
        )

    @classmethod
    def read(cls, given: object, where: str) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise HarError(first_fault(error, within=where)) from error


class Header(_Part):
    name: str = ""
    value: str = ""


class Request(_Part):
    method: str = "GET"
    url: str = ""
    headers: list[Header] = Field(default_factory=list)


class Content(_Part):
    size: _Size = -1
    mime_type: str = ""
    text: str = ""
    encoding: str = ""


class Response(_Part):
    status: int = 0
    status_text: str = ""
    http_version: str = ""
    headers: list[Header] = Field(default_factory=list)
    content: Content = Field(default_factory=Content)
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


class Timings(_Part):
    blocked: _Ms = -1
    dns: _Ms = -1
    connect: _Ms = -1
    ssl: _Ms = -1
    send: _Ms = 0
    wait: _Ms = 0
    receive: _Ms = 0


class Entry(_Part):
    started_date_time: AwareDatetime | None = None
    time: _Ms = -1
    pageref: str = ""
    via_worker: bool = Field(default=False, alias="_fetchedViaServiceWorker")
    request: Request = Field(default_factory=Request)
    response: Response = Field(default_factory=Response)
    timings: Timings = Field(default_factory=Timings)
    server_address: str = Field(default="", alias="serverIPAddress")
    resource_type: str = Field(default="", alias="_resourceType")
    from_cache: bool | str = Field(default=False, alias="_fromCache")
    fetch_type: str = Field(default="", alias="_fetchType")  # Safari
    error: Any = Field(default=None, alias="_error")
    started_s: _Ms = Field(default=0, alias="_startedS")
    arrivals: list[tuple[_Ms, _Size]] = Field(default=[], alias="_arrivals")


class PageTimings(_Part):
    on_content_load: _Ms = -1
    on_load: _Ms = -1


class Page(_Part):
    id: str = ""
    started_date_time: AwareDatetime | None = None
    title: str = ""
    page_timings: PageTimings = Field(default_factory=PageTimings)


class Program(_Part):
    name: str = ""
    version: str = ""

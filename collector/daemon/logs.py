"""The daemon's log on standard error: a line an event, as text or as JSON, without secrets."""

import json
import logging
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote, urlsplit

import sqlalchemy as sa

from collector.daemon.config.loading import Config
from storage.redaction.digests import MARK
from storage.redaction.marked import Secrets
from storage.redaction.texts import redact_text
from storage.redaction.urls import login_in

_logger = logging.getLogger("qoelab")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Programs match these fields with the config and the store, so they stay as they are.
_NAMES = ("alert", "probe", "rule", "session", "target")
# Hiding a short one or a plain word wherever it stands would maim the log, and so give it away.
_TOO_PLAIN = re.compile(".{0,7}|[a-z]{0,12}")
# These only grow, since a session of the config before a reload may still be under way.
_logins: set[str] = set()
_marked: set[str] = set()
_in_urls: set[str] = set()
_secrets = Secrets()


def info(event: str, message: str, **fields: Any) -> None:
    _logger.info(message, extra={"event": event, "fields": fields})


def warning(event: str, message: str, **fields: Any) -> None:
    _logger.warning(message, extra={"event": event, "fields": fields})


def error(event: str, message: str, *, trace: bool = False, **fields: Any) -> None:
    _logger.error(message, exc_info=trace, extra={"event": event, "fields": fields})


def start_logging(*, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=as_json))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    _logger.setLevel(logging.INFO)


def hide_secrets(config: Config, store: sa.URL) -> None:
    """Keeps the config's secrets out of the log, where a library's error or a page may repeat one."""
    global _secrets
    logins = {word for text in _secrets_of(config, store) if text for word in (text, text.split(" ")[-1])}
    _logins.update(login for login in logins if not _TOO_PLAIN.fullmatch(login))
    for target in config.targets.values():
        _marked.update(target.job.access.secrets)
        _in_urls.update(login_in(target.job.plan.url))
    _secrets = Secrets(_marked, _in_urls)


def scrubbed(text: str) -> str:
    for login in sorted(_logins, key=len, reverse=True):
        text = text.replace(login, MARK)
    return redact_text(_secrets.hide(text))


def _secrets_of(config: Config, store: sa.URL) -> Iterator[str | None]:
    yield from (store.password, os.environ.get("PGPASSWORD"), *store.normalized_query.get("password", ()))
    webhook = urlsplit(config.alerts.webhook or "")
    yield from (config.alerts.webhook, webhook.query)
    yield from (line.partition(":")[2].strip() for line in config.alerts.headers)
    for target in config.targets.values():
        access = target.job.access
        yield from (value for _, value in access.headers)
        yield from (cookie.value for cookie in access.cookies)
        for url in filter(None, (access.proxy, urlsplit(target.job.plan.url))):
            yield from (url.password, unquote(url.password or ""))


class _Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = (
            datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
        )
        level, message = record.levelname.lower(), scrubbed(super().format(record))
        if not self._as_json:
            return f"{time} {level:7} {_CONTROL.sub(' ', message)}"
        fields = getattr(record, "fields", {})
        fields = {
            name: scrubbed(value) if isinstance(value, str) and name not in _NAMES else value
            for name, value in fields.items()
        }
        event = getattr(record, "event", "library")
        return json.dumps({"time": time, "level": level, "event": event, "message": message} | fields)


class Lasting:
    """A trouble that may go on for days. It is logged when it begins or changes, and when it is over."""

    def __init__(self, event: str, over_event: str = "", over_message: str = "") -> None:
        self._event = event
        self._over = (over_event, over_message)
        self._said: str | None = None

    def report(self, message: str) -> None:
        if message != self._said:
            warning(self._event, message)
        self._said = message

    def over(self) -> None:
        if self._said:
            info(*self._over)
        self._said = None

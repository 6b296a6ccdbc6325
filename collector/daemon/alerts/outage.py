"""The one alert that cannot be kept in the store: that the store is away."""

import contextlib
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from collector.daemon.alerts.review import log_alert, new_alert
from collector.daemon.alerts.verdicts import Trouble
from collector.daemon.alerts.webhook import Webhook
from collector.daemon.config.loading import Config
from storage.files.atomic import replace_file
from storage.fleet import alerts
from storage.fleet.records import Alert
from storage.query.times import duration_text
from storage.store import Store

_ALERTS = TypeAdapter(dict[str, Alert])


class StoreAwayAlert:
    def __init__(self, home: Path, webhook: Webhook) -> None:
        self._file = home / "store_away.json"
        self._webhook = webhook
        self._firing: dict[str, Alert] = {}
        with contextlib.suppress(OSError, ValidationError):
            self._firing = _ALERTS.validate_json(self._file.read_bytes())

    def goes_on(self, config: Config, away_s: float, reason: str) -> None:
        before = dict(self._firing)
        for rule in config.alerts.rules:
            if rule.kind == "store_away" and away_s > rule.for_s and rule.title not in self._firing:
                trouble = Trouble(f"nothing could be stored for {duration_text(away_s)}", "store", reason)
                self._firing[rule.title] = alert = new_alert(
                    config, rule, (rule.title, config.probe.name, ""), trouble
                )
                log_alert(alert)
        for title, alert in self._firing.items():
            if not alert.posted and self._webhook.post(config.alerts, alert):
                self._firing[title] = replace(alert, posted=1)
        if self._firing != before:
            with contextlib.suppress(OSError):  # a full disk may be the very cause
                replace_file(self._file, _ALERTS.dump_json(self._firing))

    def is_over(self, store: Store) -> None:
        """The store takes the alert, cleared, and what is left to post goes the usual way."""
        for title, alert in list(self._firing.items()):
            cleared = replace(alert, cleared_at=datetime.now(UTC), cleared_summary="the store is back")
            if alerts.fire(store, cleared):
                log_alert(cleared)
            del self._firing[title]
        self._file.unlink(missing_ok=True)

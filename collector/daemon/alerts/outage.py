"""Raises the alert that the store is unreachable, which is the one alert that cannot be kept there."""

import contextlib
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from collector.daemon.alerts.evaluation import AlertKey, log_alert, new_alert
from collector.daemon.alerts.rules import Violation
from collector.daemon.alerts.webhook import Webhook
from collector.daemon.config.loading import Config
from storage.files.atomic import replace_file
from storage.fleet import alerts
from storage.fleet.records import Alert
from storage.query.times import format_duration
from storage.store import Store

_ALERTS_BY_RULE = TypeAdapter(dict[str, Alert])


class StoreAwayAlerts:
    """Fires and clears the alerts of the `store_away` rules.

    They are kept in a file in the state folder, so that a restart during an outage does not fire them again.
    """

    def __init__(self, state_folder: Path, webhook: Webhook) -> None:
        self._file = state_folder / "store_away.json"
        self._webhook = webhook
        self._firing: dict[str, Alert] = {}
        with contextlib.suppress(OSError, ValidationError):
            self._firing = _ALERTS_BY_RULE.validate_json(self._file.read_bytes())

    def on_store_away(self, config: Config, away_s: float, reason: str) -> None:
        """Fires each rule whose `for` time the outage has exceeded, and posts the alerts not yet posted."""
        before = dict(self._firing)
        for rule in config.alerts.rules:
            if rule.kind == "store_away" and away_s > rule.for_s and rule.title not in self._firing:
                violation = Violation(
                    f"nothing could be stored for {format_duration(away_s)}", "store", reason
                )
                alert = new_alert(config, rule, AlertKey(rule.title, config.probe.name), violation)
                self._firing[rule.title] = alert
                log_alert(alert)
        for title, alert in self._firing.items():
            if not alert.posted and self._webhook.post(config.alerts, alert):
                self._firing[title] = replace(alert, posted=1)
        if self._firing != before:
            with contextlib.suppress(OSError):  # A full disk may be the very cause of the outage.
                replace_file(self._file, _ALERTS_BY_RULE.dump_json(self._firing))

    def on_store_reached(self, store: Store) -> None:
        """Clears the alerts and moves them into the store, from where they are posted like any other."""
        for title, alert in list(self._firing.items()):
            cleared = replace(alert, cleared_at=datetime.now(UTC), cleared_summary="the store is back")
            if alerts.fire(store, cleared):
                log_alert(cleared)
            del self._firing[title]
        self._file.unlink(missing_ok=True)

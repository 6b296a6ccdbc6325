"""Posts alerts, each message until the webhook has taken it."""

import http.client
import json
import time
import urllib.error
import urllib.request
from typing import Any

from collector.access import make_access
from collector.daemon import logs
from collector.daemon.alerts.messages import payload
from collector.daemon.alerts.review import is_concern
from collector.daemon.config.loading import Config
from collector.daemon.config.tables import Alerts
from storage.fleet import alerts
from storage.fleet.records import Alert
from storage.store import Store

_TIMEOUT_S = 10


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would drop the body and hand the headers to another host."""

    def redirect_request(self, *request: Any) -> None:
        return None


class Webhook:
    def __init__(self) -> None:
        self._trouble = logs.Lasting("webhook_failed", "webhook_back", "the webhook takes alerts again")
        # Messages that were taken, while the store has not heard so.
        self._unnoted: dict[str, int] = {}

    def post_pending(self, store: Store, config: Config, until: float) -> None:
        """Oldest first, and no further than `until` on the monotonic clock."""
        self._note(store)
        while time.monotonic() < until:
            pending = (alert for alert in alerts.unposted_alerts(store) if _is_ours_to_post(alert, config))
            alert = next((alert for alert in pending if alerts.claim(store, alert)), None)
            if alert is None:
                return
            taken = self.post(config.alerts, alert)
            self._unnoted[alert.id] = alert.posted + taken
            self._note(store)
            if not taken:
                return

    def post(self, settings: Alerts, alert: Alert) -> bool:
        """Posts the alert's next message. Without a webhook, that counts as done."""
        if settings.webhook is None:
            return True
        headers = {"Content-Type": "application/json", "User-Agent": "qoelab"}
        request = urllib.request.Request(
            settings.webhook,
            json.dumps(payload(alert, cleared=alert.posted > 0)).encode(),
            headers | dict(make_access(settings.headers).headers),
        )
        try:
            urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_S).close()
        except urllib.error.HTTPError as error:
            error.close()
            cause = f"HTTP {error.code}"
        except (OSError, http.client.HTTPException, ValueError) as error:
            cause = (
                str(getattr(error, "reason", error)) if isinstance(error, OSError) else type(error).__name__
            )
        else:
            self._trouble.over()
            return True
        self._trouble.report(f"the webhook did not take an alert ({cause}); it will be tried again")
        return False

    def _note(self, store: Store) -> None:
        for alert_id, posted in list(self._unnoted.items()):
            alerts.release(store, alert_id, posted=posted)
            del self._unnoted[alert_id]


def _is_ours_to_post(alert: Alert, config: Config) -> bool:
    """An alert that the fleet shares is left to a probe that has a webhook."""
    return is_concern(alert, config) and (alert.kind != "probe_quiet" or bool(config.alerts.webhook))

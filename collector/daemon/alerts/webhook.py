"""Posts alerts, each message until the webhook has taken it."""

import http.client
import json
import threading
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime, timedelta
from typing import Any

from collector.daemon import logs
from collector.daemon.alerts.messages import payload
from collector.daemon.alerts.review import is_watched
from collector.daemon.config.loading import Config
from collector.daemon.config.tables import Alerts
from collector.recorder.access import make_access
from storage.fleet import alerts
from storage.fleet.records import Alert
from storage.store import Store

TIMEOUT_S = 10
_OTHERS_TURN = timedelta(minutes=5)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would drop the body and hand the headers to another host."""

    def redirect_request(self, *request: Any) -> None:
        return None


class Webhook:
    """One that is not `lasting`, as for a single round, leaves the alerts of other configs alone."""

    def __init__(self, *, lasting: bool = True) -> None:
        self._lasting = lasting
        self._sender: threading.Thread | None = None
        self._trouble = logs.Lasting("webhook_failed", "webhook_back", "the webhook takes alerts again")
        # Messages that were taken, while the store has not heard so.
        self._unnoted: dict[str, int] = {}

    def post_pending(self, store: Store, config: Config, until: float) -> None:
        """Oldest first, and no further than `until` on the monotonic clock."""
        self._note(store)
        while time.monotonic() < until:
            pending = (alert for alert in alerts.unposted_alerts(store) if self._is_ours(alert, config))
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
        # On a thread, because the library's timeout is for each read, and a reply may trickle.
        causes: list[str | None] = []
        if not (self._sender and self._sender.is_alive()):
            self._sender = threading.Thread(target=lambda: causes.append(_send(request)), daemon=True)
            self._sender.start()
            self._sender.join(TIMEOUT_S)
        if cause := causes[0] if causes else "timed out":
            self._trouble.report(f"the webhook did not take an alert ({cause}); it will be tried again")
        else:
            self._trouble.over()
        return cause is None

    def _is_ours(self, alert: Alert, config: Config) -> bool:
        if alert.kind == "probe_quiet" and not config.alerts.webhook:  # another probe may have one
            age = datetime.now(UTC) - (
                alert.cleared_at if alert.posted and alert.cleared_at else alert.fired_at
            )
            return alert.raised_by == config.probe.name and age > _OTHERS_TURN
        return is_watched(alert, config) or (self._lasting and alert.raised_by == config.probe.name)

    def _note(self, store: Store) -> None:
        for alert_id, posted in list(self._unnoted.items()):
            alerts.release(store, alert_id, posted=posted)
            del self._unnoted[alert_id]


def _send(request: urllib.request.Request) -> str | None:
    """Why it was not taken. A library's words are passed on only where they cannot hold the address."""
    try:
        urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT_S).close()
    except urllib.error.HTTPError as error:
        error.close()
        return f"HTTP {error.code}"
    except OSError as error:
        return str(getattr(error, "reason", error)) or type(error).__name__
    except (http.client.HTTPException, ValueError) as error:
        return type(error).__name__
    return None

"""Posts alerts to the webhook, and retries each message until the webhook has accepted it."""

import http.client
import json
import threading
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime, timedelta
from typing import Any

from collector.daemon import logs
from collector.daemon.alerts.evaluation import is_covered
from collector.daemon.alerts.messages import webhook_payload
from collector.daemon.config.loading import Config
from collector.daemon.config.tables import AlertsTable
from collector.recorder.access import make_access
from storage.fleet import alerts
from storage.fleet.records import Alert
from storage.store import Store

TIMEOUT_S = 10
# Any probe of a store may post a `probe_quiet` alert. A probe with no webhook would mark the alert as posted
# without sending it, so it first waits this long for a probe that has a webhook.
_WAIT_FOR_OTHER_PROBES = timedelta(minutes=5)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Refuses redirects. Following one would drop the body and hand the headers to another host."""

    def redirect_request(self, *request: Any) -> None:
        return None


class Webhook:
    """Posts the two messages of each alert: that it has fired, and that it has cleared.

    With `once=True`, as for `qoelab run --once`, it leaves alone the alerts that this probe raised under
    another config.
    """

    def __init__(self, *, once: bool = False) -> None:
        self._once = once
        self._sender: threading.Thread | None = None
        self._failure = logs.OngoingProblem(
            "webhook_failed", "webhook_back", "the webhook takes alerts again"
        )
        # The values of `Alert.posted` that are not yet in the store, by alert id. If the store fails just
        # after a post, this keeps the message from being sent twice.
        self._unsaved_counts: dict[str, int] = {}

    def post_pending(self, store: Store, config: Config, until: float) -> None:
        """Posts the waiting messages, oldest first, until one fails or the monotonic clock passes `until`."""
        self._save_counts(store)
        while time.monotonic() < until:
            alert = self._claim_next(store, config)
            if alert is None:
                return
            accepted = self.post(config.alerts, alert)
            self._unsaved_counts[alert.id] = alert.posted + 1 if accepted else alert.posted
            self._save_counts(store)
            if not accepted:
                return

    def post(self, settings: AlertsTable, alert: Alert) -> bool:
        """Posts the alert's next message. Returns True if it was accepted, or if no webhook is set."""
        if settings.webhook is None:
            return True
        headers = {"Content-Type": "application/json", "User-Agent": "qoelab"}
        headers.update(make_access(settings.headers).headers)
        body = json.dumps(webhook_payload(alert, cleared=alert.posted > 0)).encode()
        failure = self._send_with_timeout(urllib.request.Request(settings.webhook, body, headers))
        if failure:
            self._failure.report(f"the webhook did not take an alert ({failure}); it will be tried again")
            return False
        self._failure.resolve()
        return True

    def _send_with_timeout(self, request: urllib.request.Request) -> str | None:
        """Calls `_send` on a thread, because urllib's timeout is for each read, and a reply may trickle."""
        results: list[str | None] = []
        is_still_sending = self._sender is not None and self._sender.is_alive()
        if not is_still_sending:
            self._sender = threading.Thread(target=lambda: results.append(_send(request)), daemon=True)
            self._sender.start()
            self._sender.join(TIMEOUT_S)
        return results[0] if results else "timed out"

    def _claim_next(self, store: Store, config: Config) -> Alert | None:
        for alert in alerts.unposted_alerts(store):
            if self._should_post(alert, config) and alerts.claim(store, alert):
                return alert
        return None

    def _should_post(self, alert: Alert, config: Config) -> bool:
        raised_here = alert.raised_by == config.probe.name
        if alert.kind == "probe_quiet" and not config.alerts.webhook:
            waiting_since = alert.cleared_at if alert.posted and alert.cleared_at else alert.fired_at
            return raised_here and datetime.now(UTC) - waiting_since > _WAIT_FOR_OTHER_PROBES
        return is_covered(alert, config) or (raised_here and not self._once)

    def _save_counts(self, store: Store) -> None:
        for alert_id, posted in list(self._unsaved_counts.items()):
            alerts.release(store, alert_id, posted=posted)
            del self._unsaved_counts[alert_id]


def _send(request: urllib.request.Request) -> str | None:
    """Sends the request, and returns why it failed, or None if it was accepted.

    The webhook's address is often a secret, so an error whose text may quote it is given by its type only.
    """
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

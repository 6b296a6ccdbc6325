"""Steps into requests: to serve our own page, to add the user's headers, and to log in to a proxy."""

import base64
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.job import Job
from collector.recorder.players.own_page import FOLDER, OwnPage, is_own


class Interceptor:
    """Only requests that need it are held, since each costs a round trip to the collector."""

    def __init__(self, devtools: DevTools, job: Job, own_page: OwnPage | None) -> None:
        self._devtools = devtools
        self._access = access = job.access
        self._own_page = own_page
        self._target = urlsplit(job.plan.url)
        self._hosts = (self._target.hostname or "", *access.header_hosts) if access.headers else ()
        self._logins: set[str] = set()
        logs_in = bool(access.proxy and access.proxy.username)
        patterns = (
            ["*"] if logs_in else [f"*{host}*" for host in self._hosts] + [f"*{FOLDER}*"] * bool(own_page)
        )
        if patterns:
            devtools.on("Fetch.requestPaused", self._paused)
            devtools.on("Fetch.authRequired", self._challenged)
            devtools.call(
                "Fetch.enable", patterns=[{"urlPattern": p} for p in patterns], handleAuthRequests=logs_in
            )

    def _paused(self, event: Message, session: str) -> None:
        request = event["request"]
        if self._own_page and is_own(request["url"]):
            content_type, body = self._own_page.file(request["url"])
            self._devtools.send(
                "Fetch.fulfillRequest",
                requestId=event["requestId"],
                responseCode=200,
                responseHeaders=[{"name": "Content-Type", "value": content_type}],
                body=base64.b64encode(body).decode(),
            )
        elif self._gets_headers(request["url"]):
            replaced = {name.lower() for name, _ in self._access.headers}
            kept = [
                (name, value) for name, value in request["headers"].items() if name.lower() not in replaced
            ]
            headers = [{"name": name, "value": value} for name, value in (*kept, *self._access.headers)]
            self._devtools.send("Fetch.continueRequest", requestId=event["requestId"], headers=headers)
        else:
            self._devtools.send("Fetch.continueRequest", requestId=event["requestId"])

    def _gets_headers(self, url: str) -> bool:
        """Never in the clear where the user's own URL was not."""
        parts = urlsplit(url)
        downgraded = self._target.scheme == "https" and parts.scheme != "https"
        return not downgraded and any(fnmatchcase(parts.hostname or "", host) for host in self._hosts)

    def _challenged(self, event: Message, session: str) -> None:
        proxy, request = self._access.proxy, event["requestId"]
        answer = {"response": "CancelAuth"}
        if proxy and event["authChallenge"].get("source") == "Proxy" and request not in self._logins:
            self._logins.add(request)  # asked twice, the password is wrong
            login = {"username": unquote(proxy.username or ""), "password": unquote(proxy.password or "")}
            answer = {"response": "ProvideCredentials", **login}
        self._devtools.send("Fetch.continueWithAuth", requestId=request, authChallengeResponse=answer)

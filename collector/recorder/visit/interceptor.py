"""Intercepts requests: to serve our player page, to add the user's headers, and to log in to a proxy."""

import base64
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.job import Job
from collector.recorder.players.player_page import PATH_PREFIX, PlayerPage, is_player_page_url


class Interceptor:
    """Pauses the browser's requests, and answers or changes them, through the Fetch domain of DevTools."""

    def __init__(self, devtools: DevTools, job: Job, player_page: PlayerPage | None) -> None:
        self._devtools = devtools
        self._access = job.access
        self._player_page = player_page
        self._plan_url = urlsplit(job.plan.url)
        self._header_hosts: tuple[str, ...] = ()
        if job.access.headers:
            self._header_hosts = (self._plan_url.hostname or "", *job.access.header_hosts)
        self._has_proxy_login = bool(job.access.proxy and job.access.proxy.username)
        self._requests_given_login: set[str] = set()

    def start(self) -> None:
        """Starts to intercept, if the job needs it."""
        patterns = [{"urlPattern": pattern} for pattern in self._url_patterns()]
        if patterns:
            self._devtools.on("Fetch.requestPaused", self._on_request_paused)
            self._devtools.on("Fetch.authRequired", self._on_auth_required)
            self._devtools.call("Fetch.enable", patterns=patterns, handleAuthRequests=self._has_proxy_login)

    def _url_patterns(self) -> list[str]:
        """Returns which requests to pause: as few as possible, since each costs a round trip to us."""
        if self._has_proxy_login:
            return ["*"]
        patterns = [f"*{host}*" for host in self._header_hosts]
        if self._player_page:
            patterns.append(f"*{PATH_PREFIX}*")
        return patterns

    def _on_request_paused(self, event: Message, session_id: str) -> None:
        request, request_id = event["request"], event["requestId"]
        if self._player_page and is_player_page_url(request["url"]):
            content_type, body = self._player_page.response_for(request["url"])
            self._devtools.send(
                "Fetch.fulfillRequest",
                requestId=request_id,
                responseCode=200,
                responseHeaders=[{"name": "Content-Type", "value": content_type}],
                body=base64.b64encode(body).decode(),
            )
        elif self._gets_user_headers(request["url"]):
            headers = self._with_user_headers(request["headers"])
            self._devtools.send("Fetch.continueRequest", requestId=request_id, headers=headers)
        else:
            self._devtools.send("Fetch.continueRequest", requestId=request_id)

    def _gets_user_headers(self, url: str) -> bool:
        parts = urlsplit(url)
        # Headers that the user gave for an https address are never sent in the clear.
        if self._plan_url.scheme == "https" and parts.scheme != "https":
            return False
        return any(fnmatchcase(parts.hostname or "", host) for host in self._header_hosts)

    def _with_user_headers(self, browser_headers: dict[str, str]) -> list[Message]:
        replaced = {name.lower() for name, _ in self._access.headers}
        kept = [(name, value) for name, value in browser_headers.items() if name.lower() not in replaced]
        return [{"name": name, "value": value} for name, value in (*kept, *self._access.headers)]

    def _on_auth_required(self, event: Message, session_id: str) -> None:
        proxy, request_id = self._access.proxy, event["requestId"]
        is_from_proxy = event["authChallenge"].get("source") == "Proxy"
        # A second challenge for the same request means that the password is wrong.
        if proxy and is_from_proxy and request_id not in self._requests_given_login:
            self._requests_given_login.add(request_id)
            answer = {
                "response": "ProvideCredentials",
                "username": unquote(proxy.username or ""),
                "password": unquote(proxy.password or ""),
            }
        else:
            answer = {"response": "CancelAuth"}
        self._devtools.send("Fetch.continueWithAuth", requestId=request_id, authChallengeResponse=answer)

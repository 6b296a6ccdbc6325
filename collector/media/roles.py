"""Distinguishes requests for media and manifests from a page's other requests."""

import re
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import urlsplit

# What a request is for. "hls" and "dash" are manifests, "key" decrypts AES-128 segments, and "licence"
# asks a DRM server for keys.
Role = Literal["media", "hls", "dash", "key", "licence", "other"]

_MEDIA_SUFFIXES = {".aac", ".cmfa", ".cmfv", ".m4a", ".m4s", ".m4v", ".mkv", ".mov", ".mp4", ".ts", ".webm"}
# "mp2t" is MPEG-TS, and "yt-ump" is the format in which YouTube wraps its media.
_MEDIA_TYPE = re.compile(r"^(video|audio)/|octet-stream|/mp4$|mp2t|yt-ump")
# These are the browser's resource types that a player's request can have.
_FETCHED_BY_PLAYERS = {"media", "xhr", "fetch", "other"}


def role_of(url: str, mime_type: str = "", resource_type: str = "other") -> Role:
    """Guesses a request's role from its URL and types. It is the fallback when the content is not known."""
    suffix = PurePosixPath(urlsplit(url).path.partition(";")[0]).suffix.lower()
    mime_type, resource_type = mime_type.lower(), resource_type.lower()
    if resource_type not in _FETCHED_BY_PLAYERS:
        return "other"
    if suffix == ".m3u8" or "mpegurl" in mime_type:
        return "hls"
    if suffix == ".mpd" or "dash+xml" in mime_type or "dash.mpd" in mime_type:
        return "dash"
    if resource_type == "media" or suffix in _MEDIA_SUFFIXES or _MEDIA_TYPE.search(mime_type):
        return "media"
    return "other"

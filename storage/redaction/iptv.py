"""Finds the user name and the password in the path of an IPTV address.

IPTV servers such as Xtream Codes use paths like /live/USER/PASSWORD/815.m3u8, with or without the /live.
Ordinary addresses can have the same form, so the steps (the parts between slashes) are checked as well.
"""

import re

from storage.redaction.digests import PLACEHOLDER
from storage.redaction.shapes import WORDS

Span = tuple[int, int]

_LOGIN = "(?P<user>[^/]+)/(?P<password>[^/]+)"
_STREAM = r"\d+(?:\.(?:m3u8|ts|mp4|mkv|avi|flv)|/\w+\.m3u8)/?"
# In these forms, the two steps are a login unless one of them is among the ordinary steps below.
_USUAL_FORMS = (
    re.compile(rf"/(?:live|movie|series)/{_LOGIN}/{_STREAM}$"),
    re.compile(rf"/live/{_LOGIN}/\d+$"),
    re.compile(rf"/timeshift/{_LOGIN}/\d+/[^/]+/{_STREAM}$"),
    re.compile(rf"/hlsr/[^/]+/{_LOGIN}/\d+/"),
    re.compile(rf"^/{_LOGIN}/\d+\.m3u8$"),
)
# In these forms, the second step must also look like a password.
_LOOSER_FORMS = (
    re.compile(rf"/(?:live|movie|series)/{_LOGIN}/."),
    re.compile(rf"^/{_LOGIN}/\d+(?:\.ts)?$"),
)
_ORDINARY_FIRST_STEP = re.compile(
    r"(19|20)\d\d|api|articles?|assets|cdn|channels?|content|dash|embed|episodes?|films?|hls|live|media|movies?"
    r"|play(er)?|series|shows?|static|streams?|tv|v|videos?|vod|watch"
)
_ORDINARY_SECOND_STEP = re.compile(
    r"\d{3,4}p\d{0,2}|\d{3,4}x\d{3,4}|\d{2,5}k(bps)?|\d{1,2}|(season|episode|level|stream|video)[_-]?\d+"
    r"|audio|video|hls|dash|hd|sd|low|mid|medium|high|main"
)
_MIN_PASSWORD_LENGTH = 6


def login_spans(path: str) -> list[Span]:
    """Returns where the user name and the password stand, or an empty list if the path has no login."""
    for form in (*_USUAL_FORMS, *_LOOSER_FORMS):
        match = form.search(path)
        if match is None:
            continue
        if _ORDINARY_FIRST_STEP.fullmatch(match["user"]) or _ORDINARY_SECOND_STEP.fullmatch(
            match["password"]
        ):
            continue
        if form in _USUAL_FORMS or _looks_like_password(match["password"]):
            return [match.span("user"), match.span("password")]
    return []


def _looks_like_password(step: str) -> bool:
    """Returns whether the step is no plain word or slug: it has a digit, a symbol or a capital inside."""
    if PLACEHOLDER.search(step) or len(step) < _MIN_PASSWORD_LENGTH or re.search("[-_=]", step):
        return False
    return any(map(str.isdecimal, step)) or not WORDS.fullmatch(step)

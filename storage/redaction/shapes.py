"""Classifies text as ordinary, random or personal by its shape, and recognises the names of secrets."""

import re

from storage.redaction.digests import PLACEHOLDER

JWT = re.compile(r"eyJ[\w-]{6,1000}+=*\.[\w-]{6,}+=*\.[\w-]*")

_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_HEXTET = "[0-9A-Fa-f]{1,4}"
PERSONAL = re.compile(
    # An e-mail address, but not a file such as poster@2x.png or clip@high.mp4.
    r"(?<![\w.+-])[\w.+-]{1,64}(?:@|%40)(?!\d+[xpk]\.)(?:[\w-]{1,63}\.){1,8}(?!(?:ts|mpd|webm)\b)[A-Za-z]{2,24}\b"
    # An IP address, but not a multicast group, which names a channel.
    rf"|(?<![\w.])(?!2(?:2[4-9]|3\d)\.)(?:{_OCTET}\.){{3}}{_OCTET}(?!\w|\.\d)"
    rf"|(?<![\w:])(?:{_HEXTET}:){{7}}{_HEXTET}\b"
    rf"|(?<![\w:])[23f][0-9A-Fa-f]{{3}}(?::{_HEXTET}){{1,6}}::(?:{_HEXTET}(?::{_HEXTET}){{0,5}})?"
    # A latitude and a longitude, and an international telephone number.
    r"|(?<![\w.])-?\d{1,2}\.\d{4,15}, ?-?\d{1,3}\.\d{4,15}"
    r"|(?<![\w+])\+\d(?:[ -]?\d){8,14}\b"
)

# A name is judged by what it contains, since `accesskey` and `sessid` are written as one word.
_SECRET_NAME = re.compile(
    r"token|sig|auth|key|secret|pass|pwd|cred|sess|hmac|hash|policy|jwt|ticket|nonce|cookie|hdnt|md5|secur"
    r"|licen|access|bearer|csrf|xsrf|otp|mail|user|login|phone|msisdn|latitude|longitude|coord|postal"
    r"|(first|last|full|sur|given|family)[_-]?name"
    r"|^(code|k|pin|psid|pw|sas|sec|sid|t[ko]k?n?|uid)$"
    r"|(^|[_.-])(ip|mac|lat|lon|lng|geo|gps|tel|zip)($|[_.-])"
)
_ORDINARY_WORDS = re.compile(
    r"author(?!i[sz])|key(word|frame|note|board)|(mon|hoc|tur|joc)key|(de|as|re|con)sign|sign(al|age)|sight"
    r"|passage|passenger|(com|by)pass|footprint|accessib|accessor|credit|hashtag|(as|ob|pos)sess"
)
# These hold a signature on some sites, and a search, a height or a region on others.
_AMBIGUOUS_NAMES = {"h", "s", "st", "state"}
_WORDS_OR_SMALL_NUMBER = re.compile(r"[^\W\d_]+([ _-][^\W\d_]+)*|\d{1,4}")
_PERSON = re.compile(r"[A-Z][^\W\d_]+( [A-Z][^\W\d_]*\.?)+")

# A word has no capital in its middle, whereas almost every random string has one.
_WORD = r"(?:[^\W\d_][^\W\d_A-Z]{0,19}|[A-Z]{2,8})\d{0,4}"
_WORD_OR_NUMBER = rf"(?:{_WORD}|\d{{1,4}}[a-z]\d{{0,2}}|\d{{1,11}})"
WORDS = re.compile(rf"\d{{1,13}}|{_WORD_OR_NUMBER}(?:[ _.,:/-]{_WORD_OR_NUMBER})*")
# This is too short to be a signature, and may be a video's id or a quality.
_SHORT = re.compile(r"[\w.-]{0,12}")
_CAMEL_CASE_PIECE = re.compile(r"\d{1,4}(?:p|fps|[kK](?![a-z]))?|U?HDR?|TV|[A-Z]?[a-z]+|[^_. -]")
_SHORT_WORDS = {
    "a",
    "an",
    "as",
    "at",
    "by",
    "go",
    "i",
    "in",
    "is",
    "it",
    "me",
    "my",
    "of",
    "on",
    "to",
    "up",
    "we",
}
_PRONOUNCEABLE = re.compile(
    r"(?!.*q[^u])[^aeiouy]{0,3}(?:[aeiouy]{1,3}[^aeiouy]{1,4})*(?:[aeiouy]{1,3}[^aeiouy]{0,4})"
)
_LONG_RUN = re.compile(r"[A-Za-z0-9+%]{13,}|[\w+%-]{20,}")
_MAX_ORDINARY_LENGTH = 200
_MIN_WORD_SHARE = 0.7


def is_named_secret(name: str, value: str) -> bool:
    """Returns whether `name` says that `value` is a credential, or is about the viewer."""
    name = name.lower()
    if name in _AMBIGUOUS_NAMES:
        return not (is_ordinary(value) and _WORDS_OR_SMALL_NUMBER.fullmatch(value))
    if name == "name":
        return bool(_PERSON.fullmatch(value))
    return bool(_SECRET_NAME.search(_ORDINARY_WORDS.sub("+", name)))


def is_ordinary(text: str) -> bool:
    """Returns whether `text` is short, or is made of words and numbers."""
    text = PLACEHOLDER.sub("x", text)
    if len(text) > _MAX_ORDINARY_LENGTH:
        return False
    return bool(_SHORT.fullmatch(text) or WORDS.fullmatch(text)) or _is_camel_case(text)


def has_random_run(text: str) -> bool:
    """Returns whether `text` holds a long run of random-looking characters."""
    runs = _LONG_RUN.findall(PLACEHOLDER.sub("x", text))
    return any(
        not is_ordinary(re.sub(r"\+|%[0-9A-Fa-f]{2}", " ", run)[:_MAX_ORDINARY_LENGTH]) for run in runs
    )


def is_mostly_words(text: str) -> bool:
    """Returns whether `text` is ordinary or mostly words, as QuarterlyResults2026Q3WebcastEN is.

    This is looser than `is_ordinary`, and is meant for the names of files.
    """
    words = [word for word in re.findall("[A-Z][a-z]{3,13}", text) if _PRONOUNCEABLE.fullmatch(word.lower())]
    return sum(map(len, words)) >= _MIN_WORD_SHARE * len(text) or is_ordinary(text)


def _is_camel_case(text: str) -> bool:
    """Recognises a name such as ForBiggerEscapes or bigBuckBunny_1080p60, a form that is rare in base64."""
    pieces = _CAMEL_CASE_PIECE.findall(text)
    numbers = [piece for piece in pieces if piece[0].isdecimal()]
    words = [piece.lower() for piece in pieces if piece not in (*numbers, "HD", "HDR", "UHD", "TV")]
    long_words = [word for word in words if word not in _SHORT_WORDS]
    if len(numbers) > 3 or len(long_words) < 2 or text.islower():
        return False
    return all(3 <= len(word) <= 14 and _PRONOUNCEABLE.fullmatch(word) for word in long_words)

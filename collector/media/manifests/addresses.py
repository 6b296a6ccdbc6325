"""Compares an address in a manifest with one that was requested.

Hosts are left out, because one video can come from several. So are signatures, which change on every visit.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urlsplit

from storage.redaction.digests import MARK

_SIGNED_STEP = re.compile(rf"{MARK}|\b(hmac|psid|exp|token)=")
_AD = re.compile(
    r"^https?://([\w-]+\.)*(ads\.|(doubleclick\.net|2mdn\.net|googlesyndication\.com|daiconnect\.com)[:/])"
    r"|^https?://[^/]*mediatailor[^/]*/(v1/(dash)?segment|tm)/"
    r"|^[^?#]*/(ads|preroll|midroll|postroll|dclk_video_ads)/"
)


@dataclass(frozen=True)
class Address:
    """An address that is not `rooted` comes from a manifest whose own address is unknown."""

    steps: tuple[str, ...]
    query: frozenset[tuple[str, str]]
    rooted: bool

    @property
    def name(self) -> str:
        return self.steps[-1] if self.steps else ""

    @property
    def folder(self) -> "Address":
        return Address(self.steps[:-1], frozenset(), self.rooted)

    def shared_ending(self, other: "Address") -> int:
        """How many of the paths' last steps agree."""
        pairs = list(zip(reversed(self.steps), reversed(other.steps), strict=False))
        return next(
            (at for at, (one, two) in enumerate(pairs) if one != two and "*" not in (one, two)), len(pairs)
        )

    def covers(self, requested: "Address") -> bool:
        fits = not self.rooted or len(self.steps) == len(requested.steps)
        return fits and self.shared_ending(requested) == len(self.steps)


@lru_cache(maxsize=4096)
def address(url: str) -> Address:
    parts = urlsplit(url)
    *folders, name = (unquote(step.partition(";")[0]) for step in parts.path.split("/"))
    steps = ["*" if _SIGNED_STEP.search(step) else step for step in folders if step not in ("", ".", "..")]
    return Address((*steps, name), frozenset(parse_qsl(parts.query)), parts.path.startswith("/"))


def is_ad(url: str) -> bool:
    return bool(_AD.search(url))

"""Compares a URL in a manifest with one that was requested, and recognises the URLs of ads.

Hosts are left out, because one video can come from several. So are signatures, which change on every visit.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urlsplit

from storage.redaction.digests import MARK

# A folder whose name is a signature, or has been redacted, is replaced by a wildcard that matches any name.
_SIGNED_FOLDER = re.compile(rf"{MARK}|\b(hmac|psid|exp|token)=")
_WILDCARD = "*"
_AD_URL = re.compile(
    # Ad servers
    r"^https?://([\w-]+\.)*(ads\.|(doubleclick\.net|2mdn\.net|googlesyndication\.com|daiconnect\.com)[:/])"
    # The ad segments of AWS MediaTailor
    r"|^https?://[^/]*mediatailor[^/]*/(v1/(dash)?segment|tm)/"
    # Folders of ads on any host
    r"|^[^?#]*/(ads|preroll|midroll|postroll|dclk_video_ads)/"
)


@dataclass(frozen=True)
class Address:
    """Holds the parts of a URL that identify a file.

    Attributes:
        path_parts: The folders and the file name.
        query: The query's names and values.
        rooted: The path is complete. One from a manifest whose own URL is unknown is only the end of a path.
    """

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
        """Returns how many parts agree at the ends of the two paths."""
        count = 0
        for part, other_part in zip(reversed(self.steps), reversed(other.steps), strict=False):
            if part != other_part and _WILDCARD not in (part, other_part):
                break
            count += 1
        return count

    def covers(self, requested: "Address") -> bool:
        """Returns whether `requested` has this path, or ends with it if this one is not `rooted`."""
        if self.rooted and len(self.steps) != len(requested.steps):
            return False
        return self.shared_ending(requested) == len(self.steps)


@lru_cache(maxsize=4096)
def address(url: str) -> Address:
    """Reduces a URL to the form in which it can be compared."""
    split_url = urlsplit(url)
    *folders, name = (unquote(part.partition(";")[0]) for part in split_url.path.split("/"))
    folders = [folder for folder in folders if folder not in ("", ".", "..")]
    folders = [_WILDCARD if _SIGNED_FOLDER.search(folder) else folder for folder in folders]
    return Address((*folders, name), frozenset(parse_qsl(split_url.query)), split_url.path.startswith("/"))


def is_ad(url: str) -> bool:
    """Returns whether a URL's host or path shows that it serves an ad."""
    return bool(_AD_URL.search(url))

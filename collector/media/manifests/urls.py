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
class ComparableUrl:
    """Holds the parts of a URL that identify a file.

    Attributes:
        path_parts: The folders and the file name.
        query: The query's names and values.
        rooted: The path is complete. If a manifest's own URL is unknown, its relative paths are only endings.
    """

    path_parts: tuple[str, ...]
    query: frozenset[tuple[str, str]]
    rooted: bool

    @property
    def name(self) -> str:
        return self.path_parts[-1] if self.path_parts else ""

    @property
    def folder(self) -> "ComparableUrl":
        return ComparableUrl(self.path_parts[:-1], frozenset(), self.rooted)

    def shared_ending(self, other: "ComparableUrl") -> int:
        """Returns how many parts agree at the ends of the two paths."""
        count = 0
        for part, other_part in zip(reversed(self.path_parts), reversed(other.path_parts), strict=False):
            if part != other_part and _WILDCARD not in (part, other_part):
                break
            count += 1
        return count

    def covers(self, requested: "ComparableUrl") -> bool:
        """Returns whether `requested` has this path, or ends with it if this one is not `rooted`."""
        if self.rooted and len(self.path_parts) != len(requested.path_parts):
            return False
        return self.shared_ending(requested) == len(self.path_parts)


@lru_cache(maxsize=4096)
def comparable_url(url: str) -> ComparableUrl:
    """Reduces a URL to the form in which it can be compared."""
    split_url = urlsplit(url)
    *folders, name = (unquote(part.partition(";")[0]) for part in split_url.path.split("/"))
    folders = [folder for folder in folders if folder not in ("", ".", "..")]
    folders = [_WILDCARD if _SIGNED_FOLDER.search(folder) else folder for folder in folders]
    return ComparableUrl(
        (*folders, name), frozenset(parse_qsl(split_url.query)), split_url.path.startswith("/")
    )


def is_ad(url: str) -> bool:
    """Returns whether a URL's host or path shows that it serves an ad."""
    return bool(_AD_URL.search(url))

"""Makes the links between pages, in which the filters and the time range follow the visitor."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from storage.query.filters import filters_of
from storage.query.grouping import Group, select_group, select_time
from storage.query.selection import EVERYTHING, Selection

Parameters = Mapping[str, Sequence[str]]
_SESSIONS = "/sessions"
# These parameters hold only for the sessions and groups that are shown, so no link passes them on unasked.
_FLEETING = ("cursor", "baseline")


class Links:
    """Makes the links of one page.

    Args:
        path: The page's path.
        filters: Its filters, as they were typed, so that "24h" keeps meaning the last day.
        own: Its other parameters, which a link to another page drops.
        selection: The sessions that it shows.
    """

    def __init__(
        self,
        path: str = "",
        filters: Parameters | None = None,
        own: Parameters | None = None,
        selection: Selection | None = None,
    ) -> None:
        self.path = path
        self.filters = filters or {}
        self.own = {name: values for name, values in (own or {}).items() if name not in _FLEETING}
        self._selection = selection or EVERYTHING

    def __call__(self, path: str = "", /, **changes: Any) -> str:
        """Returns the URL of `path`, or else of this page, with these changes. None removes a parameter."""
        parameters = {**self.filters, **({} if path else self.own), **changes}
        pairs = [
            (name, str(value).lower() if isinstance(value, bool) else value)
            for name, values in parameters.items()
            for value in (values if isinstance(values, list) else [values])
            if value not in (None, "")
        ]
        url = path or self.path
        return f"{url}?{urlencode(pairs, safe=':')}" if pairs else url

    def session(self, session_id: str) -> str:
        return self(f"{_SESSIONS}/{quote(session_id, safe='')}")

    def without(self, name: str, value: str, *others: str) -> str:
        """Returns this page's URL with one value of a filter removed, or replaced with `others`."""
        return self(**{name: [*(each for each in self.filters.get(name, ()) if each != value), *others]})

    def to(self, selection: Selection, path: str = _SESSIONS, **changes: Any) -> str:
        """Returns the URL of the page at `path` for another selection."""
        shown: Mapping[str, object] = filters_of(self._selection)
        wanted: Mapping[str, object] = filters_of(selection)
        names = [name for name in {**wanted, **shown} if shown.get(name) != wanted.get(name)]
        if "since" in names or "until" in names:  # An end that is left open would move with the other.
            names += ["since", "until"]
        return self(path, **{name: wanted.get(name) for name in names} | changes)

    def group(self, group: Group, path: str = _SESSIONS) -> str:
        """Returns the URL for one group of this page's sessions."""
        return self.to(select_group(self._selection, group), path)

    def stretch(self, since: datetime, until: datetime, group: Group) -> str:
        """Returns the URL that lists a group's sessions between two times, the worst first."""
        return self.to(select_time(select_group(self._selection, group), since, until), sort="worst")


class NoLinks(Links):
    """Stands in for `Links` in a file that leads nowhere. Every URL is empty."""

    def __call__(self, path: str = "", /, **changes: Any) -> str:
        return ""

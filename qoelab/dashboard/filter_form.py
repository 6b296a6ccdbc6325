"""Reads the form of filters, which every page on many sessions has."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from qoelab.dashboard import quantities
from qoelab.dashboard.forms import WHOLE_FORM, Form
from qoelab.dashboard.links import Links
from qoelab.dashboard.queries import ALL_TIME, MAX_VALUES, FilterQuery
from qoelab.wording.values import without_scheme
from storage.errors import InputError
from storage.query.filters import NONE
from storage.query.good import GoodThresholds
from storage.query.names import StoredNames
from storage.query.selection import Selection
from storage.query.times import parse_zone, zones_of_city
from storage.session import CacheStatus, CauseKind, Status

FILTER_LABELS = {
    "timezone": "Time zone",
    "since": "Since",
    "until": "Until",
    "hour": "Hour of the day",
    "target": "Target",
    "probe": "Probe",
    "tag": "Tag",
    "host": "Host",
    "player": "Player",
    "status": "Status",
    "cause": "Cause",
    "cache_status": "Cache status",
    "rendition": "Rendition",
    "origin": "Origin",
    "min_mos": "MOS from",
    "max_mos": "MOS up to",
    "good": "Good",
    "stalled": "Stalled",
    "errors": "With errors",
    "live": "Live",
    "good_startup_s": "Longest good start-up, s",
    "good_mos": "Lowest good score",
    "good_score": "Score that counts",
}
SWITCHES = ("good", "stalled", "errors", "live")
_QUANTITIES = {
    "min_mos": quantities.MOS,
    "max_mos": quantities.MOS,
    "good_mos": quantities.MOS,
    "good_startup_s": quantities.SECONDS,
}
# The fields whose values are checked against the store. A name that it lacks is no error, as it may come.
_NAME_FIELDS = ("target", "probe", "tag", "host", "player")
# The second field of each range, with its first.
_RANGES = {"until": "since", "max_mos": "min_mos"}
_MAX_SUGGESTIONS = 8
_MAX_COMPARED_NAMES, _MAX_COMPARED_LENGTH = 2000, 100
_SWITCH = TypeAdapter(bool)


class FilterForm(Form):
    """The filters as they were typed, and as they were understood.

    Attributes:
        query: The filters that were understood.
        names: The names in the store.
        choices: What each field that takes several values offers.
        unknown_names: By field, each name that the store lacks, with those that may have been meant.
    """

    def __init__(
        self,
        parameters: Iterable[tuple[str, str]],
        carried: Iterable[str],
        names: StoredNames,
        thresholds: GoodThresholds,
    ) -> None:
        super().__init__(parameters, FILTER_LABELS, carried)
        self.names = names
        self.thresholds = thresholds
        self.choices = _choices(names)
        self.unknown_names: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
        values: dict[str, Any] = {}
        for name in list(self.texts):
            with self.checking(name):
                value = self._understand(name)
                related = {key: values[key] for key in ("timezone", _RANGES.get(name, "")) if key in values}
                FilterQuery(**related, **{name: value}).parse(thresholds).conditions()
                values[name] = value
        self.query = FilterQuery(**values)

    def links(self, path: str, selection: Selection | None = None) -> Links:
        """Returns the maker of links for the page at `path`, which shows `selection`."""
        filters = {name: texts for name, texts in self.texts.items() if name not in self.errors}
        return Links(path, filters, self.carried, selection)

    def _understand(self, name: str) -> Any:
        text = self.text(name)
        if name in self.choices:
            return self._understand_several(name)
        if name in _QUANTITIES:
            return _QUANTITIES[name].parse(text)
        if name in SWITCHES:
            try:
                is_on = _SWITCH.validate_python(text)
            except ValidationError:
                raise InputError(f"this is yes or no, not {text!r}") from None
            self.texts[name] = [str(is_on).lower()]
            return is_on
        if name == "timezone":
            zones = zones_of_city(text)
            return parse_zone(zones[0] if len(zones) == 1 else text).key
        return ALL_TIME if text.lower() == ALL_TIME else text

    def _understand_several(self, name: str) -> list[str]:
        """Returns a field's values as the store spells them. Commas may separate them."""
        spellings = _Spellings(self.choices[name], of_tags=name == "tag")
        values: list[str] = []
        for text in self.texts[name]:
            values += spellings.find(text) or [
                value for part in _parts(name, text) for value in spellings.find(part) or [part]
            ]
        self.texts[name] = values = list(dict.fromkeys(values))
        if len(values) > MAX_VALUES:
            raise InputError(f"a filter takes at most {MAX_VALUES} values")
        if name in _NAME_FIELDS:
            unknown = [value for value in values if not spellings.find(value) and not value.endswith(NONE)]
            for value in unknown[:_MAX_SUGGESTIONS]:
                self.unknown_names[name][value] = _similar(value, self.choices[name])
        return values


class FilterFormError(InputError):
    """Some filter was not understood. The `form` says which."""

    def __init__(self, form: FilterForm) -> None:
        super().__init__(form.errors.get(WHOLE_FORM) or next(iter(form.errors.values())))
        self.form = form


class _Spellings:
    """Finds names regardless of their case, their spaces and a URL's scheme, and a tag by its value alone."""

    def __init__(self, names: Sequence[str], *, of_tags: bool) -> None:
        self._names = set(names)
        self._by_key: defaultdict[str, list[str]] = defaultdict(list)
        for name in names:
            self._by_key[_key(name)].append(name)
        if of_tags:
            by_value: defaultdict[str, list[str]] = defaultdict(list)
            for name in names:
                by_value[_key(name.partition("=")[2])].append(name)
            # Tags of different names must all match, so a value that several have is of no use.
            self._by_key.update({key: tags for key, tags in by_value.items() if len(tags) == 1})

    def find(self, text: str) -> list[str]:
        return [text] if text in self._names else self._by_key.get(_key(text), [])


def _key(name: str) -> str:
    return without_scheme("".join(name.casefold().split()))


def _parts(name: str, text: str) -> list[str]:
    """Splits a text at its commas. In "isp=A, B", the second value belongs to the first one's tag."""
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if name == "tag":
        for index in range(1, len(parts)):
            tag, equals, _ = parts[index - 1].partition("=")
            if equals and "=" not in parts[index]:
                parts[index] = f"{tag}={parts[index]}"
    return parts


def _similar(text: str, names: Sequence[str]) -> list[str]:
    """Returns the names that hold the text or resemble it. Among few names, that is all of them."""
    key = _key(text)
    by_key = {_key(name)[-_MAX_COMPARED_LENGTH:]: name for name in names[:_MAX_COMPARED_NAMES]}
    similar = [name for name in names if key in _key(name)]
    similar += [by_key[match] for match in difflib.get_close_matches(key[-_MAX_COMPARED_LENGTH:], by_key)]
    if not similar and len(names) <= _MAX_SUGGESTIONS:
        return list(names)
    return list(dict.fromkeys(similar))[:_MAX_SUGGESTIONS]


def _choices(names: StoredNames) -> dict[str, Sequence[str]]:
    return {
        "target": names.targets,
        "probe": names.probes,
        "tag": [f"{name}={value}" for name, values in names.tags.items() for value in values],
        "host": names.hosts,
        "player": names.players,
        "status": get_args(Status),
        "cause": get_args(CauseKind),
        "cache_status": get_args(CacheStatus),
        "rendition": [f"{height}p" for height in (240, 360, 480, 720, 1080, 1440, 2160)],
        "hour": [str(hour) for hour in range(24)],
    }

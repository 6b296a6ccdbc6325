"""Takes one paper through screening, extraction, enrichment and review, into the store."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from modeling.literature.endpoint import Asker, CutError, EndpointModel, Reply, ReplyError
from modeling.literature.extraction.grounding import Source
from modeling.literature.extraction.papers import passages, read_paper
from modeling.literature.extraction.replies import Context, Draft, Relationship, Relationships, Screening
from modeling.literature.extraction.review import reviewed
from modeling.literature.prompting import prompt
from modeling.literature.quantities import MEANINGS
from storage.errors import InputError
from storage.literature.entries import Paper, Status, StoredRecord, add_entry, add_paper, read_entries
from storage.store import Store

_SCREENED_CHARACTERS = 5000
_STATUS: dict[str, Status] = {"accept": "accepted", "revise": "pending", "reject": "rejected"}


@dataclass(frozen=True)
class ExtractionSettings:
    models: dict[str, EndpointModel]
    topic: str
    since_year: int
    until_year: int | None
    revisions: int
    passage_characters: int


@dataclass
class PaperResult:
    """`records` gives each one's status, and `faults` what could not be done."""

    file: str
    state: Literal["read", "screened out", "unreadable", "failed"] = "read"
    reason: str | None = None
    title: str | None = None
    year: int | None = None
    records: dict[str, Status] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


class Pipeline:
    """A record that the store has stays as it is, whoever decided on it."""

    def __init__(self, store: Store, asker: Asker, settings: ExtractionSettings) -> None:
        self._store, self._asker, self._settings = store, asker, settings
        self._known = {id_: entry.status for id_, entry in read_entries(store).items()}

    def run(self, file: Path, progress: Callable[[None, str], None]) -> PaperResult:
        self._progress = progress
        try:
            paper = read_paper(file)
            about = self._screened(paper)
        except InputError as error:
            return PaperResult(str(file), "unreadable", str(error))
        except ReplyError as error:
            return PaperResult(str(file), "failed", str(error))
        outcome = PaperResult(str(file), title=about.title, year=about.year)
        if reason := self._reason_to_leave(about):
            outcome.state, outcome.reason = "screened out", reason
            return outcome
        source, settled = Source(paper.text), set()
        for passage, found in self._relationships(paper, outcome.faults):
            id_ = f"{paper.id[:6]}-{_digest(found)[:6]}"
            # A model may repeat itself, and passages overlap, so an equation may come again in other words.
            same, gist = _digest(found, "location"), _digest(found, "quote", "description", "location")
            if same in settled or gist in settled:
                continue
            try:
                if id_ not in self._known:
                    self._known[id_] = self._judged(id_, found, passage, paper, about, source)
                outcome.records[id_] = self._known[id_]
                settled.add(same)
                if self._known[id_] == "accepted" and found.data_type == "equation":
                    settled.add(gist)
            except ReplyError as error:
                outcome.faults.append(f"{id_}: {error}")
        return outcome

    def _ask(self, text: str, role: str, task: str, shape: type[Reply], **values: Any) -> Reply:
        """The paper comes first, where an endpoint can reuse its work on it."""
        self._progress(None, role)
        asked = prompt(task, text=text, names=MEANINGS, **values)
        messages = [{"role": "system", "content": prompt("system")}, {"role": "user", "content": asked}]
        return self._asker.structured(self._settings.models[role], messages, shape)

    def _screened(self, paper: Paper) -> Screening:
        """What is not printed there is unknown."""
        start = paper.text[: min(_SCREENED_CHARACTERS, self._settings.passage_characters)]
        about, source = (
            self._ask(start, "screener", "screen", Screening, topic=self._settings.topic),
            Source(start),
        )
        printed = {
            "title": " ".join(about.title.split()) if source.has(about.title) else paper.name,
            "year": about.year if source.has_year(about.year or 0) else None,
            "venue": about.venue if source.has(about.venue or "") else None,
        }
        return about.model_copy(update=printed)

    def _reason_to_leave(self, about: Screening) -> str | None:
        settings = self._settings
        if about.year and not settings.since_year <= about.year <= (settings.until_year or about.year):
            return f"it is from {about.year}"
        return None if about.on_topic else f"it is off the topic: {about.reason}"

    def _relationships(self, paper: Paper, faults: list[str]) -> Iterator[tuple[str, Relationship]]:
        for number, passage in enumerate(passages(paper.text, self._settings.passage_characters), start=1):
            try:
                found = self._ask(passage, "extractor", "extract", Relationships).relationships
            except CutError as error:
                found = error.part.relationships
                faults.append(
                    f"passage {number}: {error}; kept {len(found)}, but raise --max-tokens for more"
                )
            except ReplyError as error:
                found = []
                faults.append(f"passage {number}: {error}")
            yield from ((passage, each) for each in found)

    def _judged(
        self, id_: str, found: Relationship, passage: str, paper: Paper, about: Screening, source: Source
    ) -> Status:
        ask, settings = partial(self._ask, passage), self._settings
        context = ask("enricher", "enrich", Context, relationship=found.model_dump_json())
        names = {role: model.model for role, model in settings.models.items()}
        draft = Draft(relationship=found, context=context)
        record, rounds = reviewed(
            draft, lambda d: d.record(id_, about), source, ask, names, settings.revisions
        )
        entry = StoredRecord(
            record=record, status=_STATUS[rounds[-1].decision], paper_id=paper.id, rounds=rounds
        )
        add_paper(self._store, paper)
        add_entry(self._store, entry)
        return entry.status


def _digest(found: Relationship, *without: str) -> str:
    return hashlib.sha256(found.model_dump_json(exclude=set(without)).encode()).hexdigest()

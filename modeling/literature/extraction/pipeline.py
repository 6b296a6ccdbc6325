"""Takes one paper through screening, extraction, enrichment and review, into the store.

Screening decides whether the paper is on the topic. Extraction lists the relationships in each passage.
Enrichment adds each one's context, such as the protocol and the device. Review accepts or rejects the record,
or leaves it pending for a person. A record is a relationship between QoS and QoE together with its context.
A role, such as the screener or a reviewer, is a job in these steps, and each role has a language model.
"""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from modeling.literature.endpoint import ChatClient, EndpointModel, ReplyError, ReplyT, TruncatedReplyError
from modeling.literature.extraction.grounding import PaperText
from modeling.literature.extraction.papers import read_paper, split_into_passages
from modeling.literature.extraction.review import review_draft
from modeling.literature.extraction.schemas import Context, Draft, Relationship, Relationships, Screening
from modeling.literature.prompting import render_prompt
from modeling.literature.quantities import DEFINITIONS
from modeling.literature.results import PaperResult
from storage.errors import InputError
from storage.literature.entries import Paper, RecordStatus, StoredRecord, add_entry, add_paper, read_entries
from storage.store import Store

_SCREENED_CHARACTERS = 5000
_STATUS_BY_DECISION: dict[str, RecordStatus] = {
    "accept": "accepted",
    "revise": "pending",
    "reject": "rejected",
}


@dataclass(frozen=True)
class ExtractionSettings:
    """Says which papers to extract from, and with which models.

    Attributes:
        models: The language model for each role.
        topic: What a paper must be about.
        since_year: The earliest year of publication that is taken. `until_year` is the latest.
        revisions: The most times that one record is revised.
        passage_characters: How much of a paper a model reads at once.
    """

    models: dict[str, EndpointModel]
    topic: str
    since_year: int
    until_year: int | None
    revisions: int
    passage_characters: int


@dataclass(frozen=True)
class _ScreenedPaper:
    paper: Paper
    screening: Screening
    text: PaperText


class ExtractionPipeline:
    """Extracts records from papers into a store. A record that is already there is never changed."""

    def __init__(self, store: Store, client: ChatClient, settings: ExtractionSettings) -> None:
        self._store = store
        self._client = client
        self._settings = settings
        self._status_by_id = {record_id: entry.status for record_id, entry in read_entries(store).items()}

    def run(self, file: Path, progress: Callable[[None, str], None]) -> PaperResult:
        """Extracts the records of one paper. A bad file or reply is reported in the result, and not raised.

        Args:
            file: The paper.
            progress: Is called before each request, with None (the share done is unknown) and the role.

        Raises:
            EndpointError: An endpoint does not work.
        """
        self._progress = progress
        result = PaperResult(
            file=str(file), state="read", reason=None, title=None, year=None, records={}, faults=[]
        )
        try:
            paper = read_paper(file)
            screening = self._screen(paper)
        except InputError as error:
            return {**result, "state": "unreadable", "reason": str(error)}
        except ReplyError as error:
            return {**result, "state": "failed", "reason": str(error)}
        result["title"] = screening.title
        result["year"] = screening.year
        if reason := self._reason_to_skip(screening):
            return {**result, "state": "screened out", "reason": reason}
        self._extract_records(_ScreenedPaper(paper, screening, PaperText(paper.text)), result)
        return result

    def _ask(self, passage: str, role: str, template: str, schema: type[ReplyT], **values: Any) -> ReplyT:
        """Asks a role's model about a passage.

        The templates put the passage first, so that an endpoint's prefix cache can reuse it across requests.
        """
        self._progress(None, role)
        messages = [
            {"role": "system", "content": render_prompt("system")},
            {"role": "user", "content": render_prompt(template, text=passage, names=DEFINITIONS, **values)},
        ]
        return self._client.ask_structured(self._settings.models[role], messages, schema)

    def _screen(self, paper: Paper) -> Screening:
        """Asks about the paper's opening, and keeps only a title, year and venue that are printed there."""
        opening = paper.text[: min(_SCREENED_CHARACTERS, self._settings.passage_characters)]
        reply = self._ask(opening, "screener", "screen", Screening, topic=self._settings.topic)
        text = PaperText(opening)
        verified = {
            "title": " ".join(reply.title.split()) if text.contains(reply.title) else paper.name,
            "year": reply.year if text.contains_year(reply.year or 0) else None,
            "venue": reply.venue if text.contains(reply.venue or "") else None,
        }
        return reply.model_copy(update=verified)

    def _reason_to_skip(self, screening: Screening) -> str | None:
        year = screening.year
        if year and not self._settings.since_year <= year <= (self._settings.until_year or year):
            return f"it is from {year}"
        if not screening.on_topic:
            return f"it is off the topic: {screening.reason}"
        return None

    def _extract_records(self, source: _ScreenedPaper, result: PaperResult) -> None:
        """Reviews and stores each distinct relationship, and notes its status in the result."""
        handled: set[str] = set()
        for passage, relationship in self._find_relationships(source.paper, result["faults"]):
            # A model may repeat itself, and passages overlap, so an equation may come again in other words.
            # An exact repeat is always skipped. A reworded one is skipped only if an earlier version was
            # accepted.
            with_wording = _digest(relationship, "location")
            without_wording = _digest(relationship, "quote", "description", "location")
            if with_wording in handled or without_wording in handled:
                continue
            record_id = f"{source.paper.id[:6]}-{_digest(relationship)[:6]}"
            if record_id not in self._status_by_id:
                try:
                    self._review_and_store(record_id, relationship, passage, source)
                except ReplyError as error:
                    result["faults"].append(f"{record_id}: {error}")
                    continue
            status = self._status_by_id[record_id]
            result["records"][record_id] = status
            handled.add(with_wording)
            if status == "accepted" and relationship.data_type == "equation":
                handled.add(without_wording)

    def _find_relationships(self, paper: Paper, faults: list[str]) -> Iterator[tuple[str, Relationship]]:
        """Yields each relationship with its passage, and adds to `faults` where a reply could not be used."""
        passages = split_into_passages(paper.text, self._settings.passage_characters)
        for number, passage in enumerate(passages, start=1):
            try:
                relationships = self._ask(passage, "extractor", "extract", Relationships).relationships
            except TruncatedReplyError as error:
                relationships = error.usable_part.relationships
                faults.append(
                    f"passage {number}: {error}; kept {len(relationships)}, but raise --max-tokens for more"
                )
            except ReplyError as error:
                faults.append(f"passage {number}: {error}")
                continue
            for relationship in relationships:
                yield passage, relationship

    def _review_and_store(
        self, record_id: str, relationship: Relationship, passage: str, source: _ScreenedPaper
    ) -> None:
        ask = partial(self._ask, passage)
        context = ask("enricher", "enrich", Context, relationship=relationship.model_dump_json())
        record, rounds = review_draft(
            Draft(relationship=relationship, context=context),
            to_record=lambda draft: draft.to_record(record_id, source.screening),
            paper_text=source.text,
            ask=ask,
            model_names={role: model.model for role, model in self._settings.models.items()},
            max_revisions=self._settings.revisions,
        )
        status = _STATUS_BY_DECISION[rounds[-1].decision]
        add_paper(self._store, source.paper)
        add_entry(
            self._store, StoredRecord(record=record, status=status, paper_id=source.paper.id, rounds=rounds)
        )
        self._status_by_id[record_id] = status


def _digest(relationship: Relationship, *ignored_fields: str) -> str:
    return hashlib.sha256(relationship.model_dump_json(exclude=set(ignored_fields)).encode()).hexdigest()

"""Has three language models review an extracted record, and a fourth revise it, for a few rounds.

A record is one relationship between QoS and QoE, and a draft is a version of it under review. A "problem" is
a failed check against the paper's text, or a model that gave no usable reply.
"""

from collections.abc import Callable, Sequence
from statistics import mean
from typing import Any, Literal, Protocol

from modeling.literature.endpoint import RefusedError, ReplyError, ReplyT
from modeling.literature.extraction.grounding import PaperText
from modeling.literature.extraction.roles import REVIEWERS
from modeling.literature.extraction.schemas import Draft, Verdict
from storage.literature.entries import Review, Round
from storage.literature.record import Record

# These thresholds on the reviewers' mean rating and mean confidence are those of Yu et al.
# (arXiv:2604.08703).
_MAX_RATING_TO_REJECT = 4
_MIN_RATING_TO_ACCEPT = 8
_MIN_CONFIDENCE_TO_ACCEPT = 3


class AskRole(Protocol):
    """Sends a prompt about one passage to the model of a role, and returns its reply."""

    def __call__(self, role: str, template: str, schema: type[ReplyT], **values: Any) -> ReplyT: ...


def decide(reviews: Sequence[Review], problems: Sequence[str]) -> Literal["accept", "revise", "reject"]:
    """Decides on a record. Accepting or rejecting needs all three reviews, and any problem bars accepting."""
    if len(reviews) < len(REVIEWERS):
        return "revise"
    rating = mean(review.rating for review in reviews)
    confidence = mean(review.confidence for review in reviews)
    if rating <= _MAX_RATING_TO_REJECT:
        return "reject"
    if rating >= _MIN_RATING_TO_ACCEPT and confidence >= _MIN_CONFIDENCE_TO_ACCEPT and not problems:
        return "accept"
    return "revise"


def review_draft(
    draft: Draft,
    *,
    to_record: Callable[[Draft], Record],
    paper_text: PaperText,
    ask: AskRole,
    model_names: dict[str, str],
    max_revisions: int,
) -> tuple[Record, tuple[Round, ...]]:
    """Reviews and revises a draft until it is accepted or rejected, or cannot be improved.

    Args:
        draft: The first version.
        to_record: Turns a version into a record.
        paper_text: The paper that each version is checked against.
        ask: Asks the reviewers and the reviser.
        model_names: The name of each role's model, which is stored with its review.
        max_revisions: The most times that the reviser is asked.

    Returns:
        The record of the last version, and all the rounds of review.

    Raises:
        RefusedError: An endpoint refused a request. Nothing is decided then, so the next run asks again.
    """
    rounds: list[Round] = []
    while True:
        record = to_record(draft)
        latest = _review_once(draft, paper_text.check(record), ask, model_names)
        rounds.append(latest)
        lacks_a_review = len(latest.reviews) < len(REVIEWERS)
        if latest.decision != "revise" or lacks_a_review or len(rounds) > max_revisions:
            break
        remarks = [*latest.problems, *(review.comment for review in latest.reviews)]
        try:
            revised = ask(
                "reviser", "revise", Draft, record=draft.model_dump_json(), remarks=remarks, round=len(rounds)
            )
        except RefusedError:
            raise
        except ReplyError as error:
            rounds[-1] = latest.model_copy(update={"problems": (*latest.problems, f"reviser: {error}")})
            break
        if revised == draft:
            break
        draft = revised
    return record, tuple(rounds)


def _review_once(draft: Draft, paper_problems: list[str], ask: AskRole, model_names: dict[str, str]) -> Round:
    reviews = []
    problems = list(paper_problems)
    for number, role in enumerate(REVIEWERS, start=1):
        try:
            verdict = ask(role, "review", Verdict, record=draft.model_dump_json(), number=number)
        except RefusedError:
            raise
        except ReplyError as error:
            problems.append(f"{role}: {error}")
        else:
            reviews.append(Review(model=model_names[role], **verdict.model_dump()))
    return Round(reviews=tuple(reviews), problems=tuple(problems), decision=decide(reviews, problems))

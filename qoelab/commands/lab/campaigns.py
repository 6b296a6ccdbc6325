"""`qoelab lab run` and `qoelab lab compare`: the sessions of a campaign file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qoelab.options import DEFAULT_STORE, JsonOption, PacedOption, StoreOption
from qoelab.terminal import FAILED, err, print_json

if TYPE_CHECKING:
    from collector.lab.trial import LabTrial
    from storage.session import Session

FileArgument = Annotated[Path, typer.Argument(metavar="CAMPAIGN", help="A TOML file.")]
AtOnceOption = Annotated[int, typer.Option(min=1, max=64, help="Sessions at once; allow a core for each.")]
ForOption = Annotated[
    str | None, typer.Option("--for", metavar="TIME", help="Start no session after this long, such as 45m.")
]


def run(
    file: FileArgument,
    at_once: AtOnceOption = 1,
    limit: ForOption = None,
    paced: PacedOption = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Run the sessions of a campaign that the store does not have yet."""
    from collector.lab.campaign.tally import tally
    from qoelab.views.lab import print_tally

    trials, found = _carry_out(file, db, at_once, limit, paced=paced, paired=False)
    counts = tally(list(found.values()), len(trials))
    print_json(counts) if json else print_tally(counts)
    _end(len(trials) - len(found), limit)


def compare(
    file: FileArgument,
    at_once: AtOnceOption = 1,
    limit: ForOption = None,
    paced: PacedOption = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Play every player and ladder of a campaign over the same links, and say which does better."""
    from dataclasses import asdict

    from collector.lab.campaign import comparison
    from qoelab.views.lab import print_comparison

    trials, found = _carry_out(file, db, at_once, limit, paced=paced, paired=True)
    result = comparison.compare(trials, found)
    print_json(asdict(result)) if json else print_comparison(result)
    _end(len(trials) - len(found), limit)


def _carry_out(
    file: Path, db: str, at_once: int, limit: str | None, *, paced: bool, paired: bool
) -> "tuple[list[LabTrial], dict[str, Session]]":
    from collector.lab.campaign.draws import plan_trials
    from collector.lab.campaign.file import read_campaign
    from collector.lab.campaign.runner import valid_sessions
    from qoelab.error_handling import reported
    from qoelab.views.lab import choose_shaping, run_with_progress
    from storage.query.times import parse_duration
    from storage.store import Store

    with reported():
        for_s = float("inf") if limit is None else parse_duration(limit).total_seconds()
        trials = plan_trials(read_campaign(file), file.parent, choose_shaping(paced=paced), paired=paired)
        with Store(db, create=True) as store:
            run_with_progress(store, trials, at_once=at_once, for_s=for_s)
            return trials, valid_sessions(store, trials)


def _end(missing: int, limit: str | None) -> None:
    if missing:
        err.print(f"Sessions still to run: {missing}. The same command goes on with them.")
        raise typer.Exit(FAILED if limit is None else 0)

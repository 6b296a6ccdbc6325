"""Draws a campaign's sessions. A draw depends only on the seed and its number, so more can be added later."""

import hashlib
import json
import math
import random
from bisect import bisect
from dataclasses import asdict, replace
from functools import cache
from itertools import accumulate, product
from pathlib import Path

from pydantic import TypeAdapter

from collector.errors import PlanError
from collector.lab.campaign.file import Campaign
from collector.lab.contents import SourceVideo, choose_content
from collector.lab.ladder import lab_ladder, parse_rungs
from collector.lab.links.making import MOST_JITTER_SHARE, make_link
from collector.lab.links.traces import find_traces, read_trace
from collector.lab.trial import LabTrial, lab_job
from collector.recorder.toml_tables import user_path
from storage.lab import LabRun, Link, Shaping

MAX_SESSIONS = 100_000
_LINK = TypeAdapter(Link)
# These matter by their ratios, so each doubling is as likely as the next.
_LOGARITHMIC = ("kbps", "rtt_ms", "queue_ms", "loss_pct")


def plan_trials(campaign: Campaign, folder: Path, shaping: Shaping, *, paired: bool) -> list[LabTrial]:
    """Contents, players and ladders take turns. With `paired`, every player and ladder gets every draw."""
    variants = list(product(campaign.players, campaign.ladders))
    if paired and len(variants) < 2:
        raise PlanError("a comparison needs two players or two ladders")
    if campaign.draws * campaign.repeats * (len(variants) if paired else 1) > MAX_SESSIONS:
        raise PlanError(f"a campaign has at most {MAX_SESSIONS:,} sessions")
    viewing = {"display": campaign.display, "device": campaign.device}
    jobs = {
        p: lab_job(p, seconds=campaign.seconds, target=campaign.name, **viewing) for p in campaign.players
    }
    contents = [choose_content(name, folder) for name in campaign.contents]
    if len({content.name for content in contents}) < len(contents):
        raise PlanError("two contents have the same file name; rename one")
    if len({(job.plan.player, job.plan.url) for job in jobs.values()}) < len(jobs):
        raise PlanError("players names one player twice")
    identities = {content: _identity(content) for content in contents}
    ladders = {
        (name, content): lab_ladder(parse_rungs(rungs), content, campaign.seconds)
        for (name, rungs), content in product(campaign.ladders.items(), contents)
    }
    links, trials = _Links(campaign, folder), []
    for draw in range(campaign.draws):
        rng = random.Random(f"{campaign.seed} {draw}")
        link = links.draw(rng)
        described = _described(link)
        turn, which = divmod(draw, len(contents))
        content = contents[which]
        for repeat in range(campaign.repeats):
            # In a random order, so that no player always has the machine fresh.
            chosen = (
                sorted(variants, key=lambda _: rng.random()) if paired else [variants[turn % len(variants)]]
            )
            digests = {
                (player, name): _digest(
                    described,
                    shaping,
                    identities[content],
                    name,
                    campaign.ladders[name],
                    player,
                    viewing,
                    float(campaign.seconds),
                )
                for player, name in variants
            }
            keys = {variant: f"{draw}.{repeat}-{digest}" for variant, digest in digests.items()}
            for player, name in chosen:
                job, ladder = jobs[player], ladders[name, content]
                run = LabRun(
                    link=link,
                    shaping=shaping,
                    content=content.name,
                    ladder=name,
                    campaign=campaign.name,
                    draw=draw,
                    trial=keys[player, name],
                )
                trials.append(LabTrial(job, ladder, run, player, frozenset(keys.values())))
    return trials


class _Links:
    def __init__(self, campaign: Campaign, folder: Path) -> None:
        self._campaign = campaign
        self._weights = list(accumulate(table.weight for table in campaign.links))
        self._files = [
            find_traces(user_path(folder, table.trace)) if table.trace else [] for table in campaign.links
        ]
        self._read = cache(lambda table, number: read_trace(self._files[table][number]))
        for number in range(len(campaign.links)):  # a fault in a rare one must not wait for its draw
            self._make(number, random.Random(0))

    def draw(self, rng: random.Random) -> Link:
        return self._make(bisect(self._weights, rng.random() * self._weights[-1]), rng)

    def _make(self, number: int, rng: random.Random) -> Link:
        table, files = self._campaign.links[number], self._files[number]
        figures = {name: _within(name, *ends, rng.random()) for name, ends in table.ranges.items()}
        # Their ranges may cross. Where they never fit, make_link says so.
        if table.rtt_ms and table.jitter_ms and table.jitter_ms[0] <= MOST_JITTER_SHARE * table.rtt_ms[1]:
            figures["jitter_ms"] = min(figures["jitter_ms"], MOST_JITTER_SHARE * figures["rtt_ms"])
        try:
            link = make_link(
                figures,
                preset=table.preset,
                trace=self._read(number, int(rng.random() * len(files))) if files else None,
                congestion_control=table.congestion_control,
                seconds=self._campaign.seconds,
                seed=int(rng.random() * 2**31),
            )
        except PlanError as error:
            raise PlanError(f"links[{number + 1}]: {error}") from None
        return replace(
            link, name=f"{table.name}/{link.name}" if table.name and files else table.name or link.name
        )


def _digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:10]


def _identity(content: SourceVideo) -> str:
    """By a file's bytes, so that a copy on another machine is the same and a new cut is not."""
    if content.file is None:
        return content.name
    with content.file.open("rb") as video:
        return hashlib.file_digest(video, "sha256").hexdigest()


def _described(link: Link) -> object:
    """Without defaults, so that a field that links gain later does not make old sessions strangers."""
    return _LINK.dump_python(_LINK.validate_python(asdict(link)), exclude_defaults=True)


def _within(name: str, least: float, most: float, share: float) -> float:
    """To three figures, which also hides the last bits in which machines' mathematics may differ."""
    if name in _LOGARITHMIC and least > 0:
        value = least * math.exp(share * math.log(most / least))
    else:
        value = least + share * (most - least)
    return min(max(float(f"{value:.3g}"), least), most)

"""`qoelab literature extract`: records from papers."""

from pathlib import Path
from typing import Annotated

import typer

from qoelab.commands.literature.options import CacheOption, Group, with_endpoint
from qoelab.extras import require
from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import BAD_INPUT, FAILED, fail, print_json


@with_endpoint
def extract(
    endpoint: Group,
    papers: Annotated[
        list[Path], typer.Argument(metavar="PAPERS...", help="Folders, or PDF, Markdown or text files.")
    ],
    roles: Annotated[Path | None, typer.Option(help="A TOML file with another model for some roles.")] = None,
    topic: Annotated[
        str, typer.Option(help="What a paper must be about.")
    ] = "QoS and QoE in video streaming",
    since_year: Annotated[int, typer.Option(help="Older papers are left out.")] = 2017,
    until_year: Annotated[int | None, typer.Option(help="Newer papers are left out.")] = None,
    revisions: Annotated[
        int, typer.Option(min=0, max=10, help="The most times that a record is revised.")
    ] = 2,
    passage_characters: Annotated[
        int, typer.Option(min=1000, help="How much of a paper a model reads at once.")
    ] = 80_000,
    cache: CacheOption = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Have language models extract and review the relationships in papers. Run it again to resume."""
    require("llm")
    if until_year is not None and until_year < since_year:
        fail(f"--until-year lies before --since-year, which is {since_year}")
    from dataclasses import asdict

    from modeling.literature.endpoint import Asker
    from modeling.literature.extraction.papers import paper_files
    from modeling.literature.extraction.pipeline import ExtractionSettings, Pipeline
    from modeling.literature.extraction.roles import choose_models
    from qoelab.error_handling import reported
    from qoelab.views.literature.runs import print_extraction, print_paper
    from qoelab.views.progress import progress_bar
    from storage.store import Store

    outcomes = []
    with reported():
        models, files = choose_models(endpoint, roles), paper_files(papers)
        settings = ExtractionSettings(models, topic, since_year, until_year, revisions, passage_characters)
        with Asker(cache) as asker, Store(db, create=True) as store:
            pipeline = Pipeline(store, asker, settings)
            for number, file in enumerate(files, start=1):
                with progress_bar(f"{number} of {len(files)}: {file.name}") as update:
                    outcomes.append(asdict(pipeline.run(file, update)))
                if not json:
                    print_paper(outcomes[-1])
    run = {"papers": outcomes, "replies": {"new": asker.paid, "cached": asker.cached, "tokens": asker.tokens}}
    (print_json if json else print_extraction)(run)
    if any(each["state"] == "failed" or each["faults"] for each in outcomes):
        raise typer.Exit(FAILED)
    if any(each["state"] == "unreadable" for each in outcomes):
        raise typer.Exit(BAD_INPUT)

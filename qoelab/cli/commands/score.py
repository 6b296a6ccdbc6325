"""Defines `qoelab score`, which scores files in the JSON input format of P.1203's reference software."""

from pathlib import Path
from typing import Annotated

import typer

from qoelab.api.file_scoring import score_files, score_files_with_reference
from qoelab.cli.terminal import BAD_INPUT, fail, print_error
from qoelab.cli.views.score import print_score, print_score_as_json
from scoring.p1203.reference import ReferenceUnavailableError
from scoring.scorers import ModelName, load_scorer


def score(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="The files to score. A .json file holds one input, and a .jsonl file one on each line.",
        ),
    ],
    json: Annotated[bool, typer.Option("--json", help="Print a line of JSON per input.")] = False,
    model: Annotated[
        ModelName,
        typer.Option(help="The model: ITU-T P.1203, TU Ilmenau's AVQBits, or qoelab's extended score."),
    ] = "p1203",
    mode: Annotated[
        int | None,
        typer.Option(
            metavar="0|1|3",
            help="What p1203 or avqbits reads: metadata (0, the default), frame sizes (1) or QP (3).",
        ),
    ] = None,
    reference: Annotated[
        bool,
        typer.Option(
            "--reference",
            help="Score with the installed itu-p1203 package, which chooses the mode from the input.",
        ),
    ] = False,
    window_s: Annotated[
        int | None,
        typer.Option(
            "--window",
            metavar="SECONDS",
            help="Also score windows of this many seconds, from 30 to 300. This is not part of P.1203.",
        ),
    ] = None,
) -> None:
    """Prints each input's score as it comes. It exits with 2 at the end if any input was refused."""
    if reference and window_s is not None:
        fail("--window cannot be combined with --reference, which has no windows")
    if reference and (model != "p1203" or mode is not None):
        fail("--model and --mode cannot be combined with --reference, which chooses P.1203's mode itself")
    any_refused = False

    def on_refusal(reason: str) -> None:
        nonlocal any_refused
        any_refused = True
        print_error(reason)

    if reference:
        try:
            results = score_files_with_reference(files, on_refusal)
        except ReferenceUnavailableError as error:
            fail(str(error), BAD_INPUT)
    else:
        results = score_files(files, load_scorer(model, mode), window_s, on_refusal)
    for result in results:
        if json:
            print_score_as_json(result)
        else:
            print_score(result)
    if any_refused:
        raise typer.Exit(BAD_INPUT)

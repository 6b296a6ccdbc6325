"""`qoelab score`: P.1203 for files in the reference's JSON format."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from qoelab.terminal import BAD_INPUT, err, fail, out, plain, print_json

# NumPy is imported inside the functions, so that other commands and --help do not wait for it.
if TYPE_CHECKING:
    from scoring.p1203 import Score, Window

T = TypeVar("T")


def score(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="A .json holds one input, a .jsonl one a line.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON per input.")] = False,
    reference: Annotated[
        bool, typer.Option("--reference", help="Run the installed itu-p1203, which has Modes 1 to 3 too.")
    ] = False,
    window_s: Annotated[
        int | None,
        typer.Option("--window", metavar="SECONDS", help="Also score windows of 30 to 300 s (non-standard)."),
    ] = None,
) -> None:
    """Score P.1203 input files. A bad input is reported, and the others are still scored."""
    if reference and window_s is not None:
        fail("--window cannot be combined with --reference, which has no windows")
    inputs = _Inputs(files)
    for source, result, windows in _by_reference(inputs) if reference else _by_own_model(inputs, window_s):
        if as_json:
            _print_record(source, result, windows)
        else:
            _print_text(source, result, windows)
    if inputs.any_refused:
        raise typer.Exit(BAD_INPUT)


class _Inputs:
    """The documents in the files; those that are refused go to stderr."""

    def __init__(self, files: list[Path]) -> None:
        self.files = files
        self.any_refused = False

    def map(self, function: Callable[[Any], T]) -> Iterator[tuple[str, T]]:
        from scoring.input_files import parse, read_documents
        from scoring.p1203 import DocumentError

        for path in self.files:
            try:
                for source, document in read_documents(path):
                    try:
                        yield source, function(parse(document))
                    except DocumentError as error:
                        self._refuse(f"{source}: {error}")
            except DocumentError as error:
                self._refuse(str(error))

    def _refuse(self, message: str) -> None:
        self.any_refused = True
        err.print(f"qoelab: {plain(message)}", style="red", soft_wrap=True)


def _by_own_model(inputs: _Inputs, window_s: int | None) -> Iterator[tuple[str, Score, list[Window]]]:
    from scoring.p1203 import DocumentError, ForestError, load_model
    from scoring.p1203.scores import score_each
    from scoring.p1203.timeline import Sampled, prepare
    from scoring.p1203.windows import check_window, score_windows

    try:
        if window_s is not None:
            check_window(window_s)
        model = load_model()
    except (ForestError, DocumentError) as error:
        fail(str(error))

    def read(document: Any) -> tuple[Sampled, list[Window]]:
        return prepare(document), score_windows(document, window_s, model) if window_s else []

    ahead, behind = tee(inputs.map(read))
    scores = score_each((sampled for _, (sampled, _) in ahead), model)
    for result, (source, (_, windows)) in zip(scores, behind, strict=True):
        yield source, result, windows


def _by_reference(inputs: _Inputs) -> Iterator[tuple[str, Score, list[Window]]]:
    from scoring.p1203.reference import ReferenceUnavailableError, load_reference, score_with_reference

    try:
        package = load_reference()
    except ReferenceUnavailableError as error:
        fail(str(error))
    for source, result in inputs.map(lambda document: score_with_reference(document, package)):
        yield source, result, []


def _print_record(source: str, result: Score, windows: list[Window]) -> None:
    series = {"O21": result.o21.tolist(), "O22": result.o22.tolist(), "O34": result.o34.tolist()}
    record = {"source": source, "mos_model": result.model, **_summary(result), **series}
    if windows:
        record["windows"] = [{"start_s": w.start_s, "end_s": w.end_s, **_summary(w.score)} for w in windows]
    print_json(record)


def _summary(result: Score) -> dict[str, Any]:
    return {"O46": result.o46, "O35": result.o35, "O23": result.o23, "mos_scope": list(result.scope)}


def _print_text(source: str, result: Score, windows: list[Window]) -> None:
    audio = f"{result.o21.mean():.2f}" if len(result.o21) else "none"
    lines = [
        f"{source}: MOS {result.o46:.2f} (O.46, scale 1 to 5)",
        f"  audiovisual {result.o35:.2f} (O.35), stalling {result.o23:.2f} (O.23)",
        f"  mean video {result.o22.mean():.2f} (O.22), mean audio {audio} (O.21), {len(result.o34)} s",
        f"  model: {result.model}",
        *(f"  scope: {note}" for note in result.scope),
    ]
    if windows:
        lines.append("  windows (non-standard):")
        lines += [f"  {w.start_s:>7} to {w.end_s:>5} s  MOS {w.score.o46:.2f}" for w in windows]
    out.print("\n".join(map(plain, lines)), soft_wrap=True)

"""Scores with the reference implementation, itu-p1203, where the user has installed it."""

import contextlib
import copy
import importlib
import io
import logging
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from scoring.p1203 import scope
from scoring.p1203.document import parse_document
from scoring.p1203.model import installed_reference
from scoring.p1203.records import DocumentError, SecondScores
from scoring.p1203.sampling import sample
from scoring.p1203.scorer import Score
from storage.errors import QoelabError

INSTALL_LINE = 'pip install ".[itu]"'


class ReferenceUnavailableError(QoelabError):
    """The package is not installed, or does not import."""


def load_reference() -> ModuleType:
    """Imports and returns the itu_p1203 package, or raises a ReferenceUnavailableError."""
    if installed_reference() is None:
        raise ReferenceUnavailableError(f"itu-p1203 is not installed. In the checkout, run: {INSTALL_LINE}")
    try:
        with _silenced():
            return importlib.import_module("itu_p1203")
    except Exception as error:
        raise ReferenceUnavailableError(
            f"itu-p1203 does not import ({error}). In the checkout, run: {INSTALL_LINE}"
        ) from error


def score_with_reference(document: Mapping[str, Any], package: ModuleType) -> Score:
    """Returns the reference's own scores, right or wrong. The notes in `scope` name any known error.

    `package` comes from `load_reference`.
    """
    # Our checks come first: the reference would score a bitrate in bit/s, and run for ever on 1e12 s.
    parsed = sample(parse_document(document, allow_late_stalls=True)).document
    try:
        with _silenced():
            report = package.P1203Standalone(copy.deepcopy(document)).calculate_complete(
                print_intermediate=True
            )
        o21, o22, o34 = (np.array(report[key], dtype=np.float64) for key in ("O21", "O22", "O34"))
        o23, o35, o46 = (float(report[key]) for key in ("O23", "O35", "O46"))
        mode = int(report["mode"])
    except Exception as error:  # bad input makes it raise anything from its own error to IndexError
        raise DocumentError(
            f"itu-p1203 cannot score this: {type(error).__name__}: {str(error)[:200]}"
        ) from error
    if not np.isfinite(np.concatenate([o21, o22, o34, [o23, o35, o46]])).all():
        raise DocumentError("itu-p1203 cannot score this: it returned NaN")

    per_second = SecondScores(o21, o22, parsed.stalls)
    notes = scope.duration_limits(per_second) + scope.media_limits(parsed, mode)
    if parsed.handheld and document["IGen"]["device"] not in ("mobile", "handheld"):
        notes.append("The reference does not know this spelling of the device and assumed a PC.")
    if parsed.stalls:
        notes += _stall_faults(document["I23"]["stalling"], per_second.seconds)
    name = f"itu-p1203-{getattr(package, '__version__', 'unknown')}"
    # Scores given per second have no mode, which the reference reports as -1.
    if mode >= 0:
        name += f"-mode{mode}"
    return Score(o21, o22, o34, o23, o35, o46, name, tuple(notes))


def _stall_faults(stalling: list[list[float]], seconds: int) -> list[str]:
    """Returns a sentence for each way in which the reference mishandles these stalls."""
    notes = []
    shift_s = stalling[0][0]
    if shift_s:
        notes.append(
            f"The reference moved every stall {shift_s:g} s earlier, making the first initial loading."
        )
    positions_s = [position_s for position_s, length_s in stalling if length_s]
    if max(positions_s) - shift_s > seconds:
        notes.append(f"The reference dropped stalling after second {seconds}, so its score is too high.")
    if positions_s != sorted(positions_s):
        notes.append("The stalls are out of order, which the reference does not correct.")
    return notes


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """Hides the reference's output.

    It logs text from the input unescaped, so terminal control codes could get through.
    """
    before = logging.root.manager.disable
    logging.disable()
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(before)

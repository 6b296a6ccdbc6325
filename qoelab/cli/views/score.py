"""Prints the scores of an input file, under the names that P.1203 gives its outputs."""

from qoelab.api.file_scoring import ScoredInput
from qoelab.cli.terminal import print_json, print_lines
from qoelab.wording.keywords import with_flags
from scoring.p1203 import Score


def print_score(result: ScoredInput) -> None:
    """Prints the MOS of one input, the scores that it was made from, and those of its windows."""
    score = result.score
    audio = f"{score.o21.mean():.2f}" if len(score.o21) else "none"
    if score.basis:
        source = "QP and metadata" if score.basis == "qp" else "metadata"
        print_lines(
            f"{result.source}: extended MOS {score.o46:.2f} (scale 1 to 5, from {source})",
            f"  audiovisual {score.o35:.2f}, stalling {score.o23:.2f}",
            f"  mean video {score.o22.mean():.2f}, mean audio {audio}, {len(score.o34)} s",
        )
    else:
        print_lines(
            f"{result.source}: MOS {score.o46:.2f} (O.46, scale 1 to 5)",
            f"  audiovisual {score.o35:.2f} (O.35), stalling {score.o23:.2f} (O.23)",
            f"  mean video {score.o22.mean():.2f} (O.22), mean audio {audio} (O.21), {len(score.o34)} s",
        )
    print_lines(f"  model: {score.model}", *(f"  scope: {with_flags(note)}" for note in score.scope))
    if result.windows:
        print_lines("  windows (non-standard):")
    for window in result.windows:
        print_lines(f"  {window.start_s:>7} to {window.end_s:>5} s  MOS {window.score.o46:.2f}")


def print_score_as_json(result: ScoredInput) -> None:
    """Prints one line of JSON, which also has the scores of every second."""
    score = result.score
    document = {
        "source": result.source,
        "mos_model": score.model,
        **_overall_scores(score),
        "O21": score.o21.tolist(),
        "O22": score.o22.tolist(),
        "O34": score.o34.tolist(),
    }
    if score.basis:  # The extended score also goes by the names that it has in a session.
        document |= {
            "extended_mos": score.o46,
            "extended_mos_model": score.model,
            "extended_mos_basis": score.basis,
        }
    if result.windows:
        document["windows"] = [
            {"start_s": window.start_s, "end_s": window.end_s, **_overall_scores(window.score)}
            for window in result.windows
        ]
    print_json(document)


def _overall_scores(score: Score) -> dict[str, object]:
    scope = [with_flags(note) for note in score.scope]
    return {"O46": score.o46, "O35": score.o35, "O23": score.o23, "mos_scope": scope}

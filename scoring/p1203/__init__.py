"""ITU-T P.1203: a session's mean opinion score (MOS) from its bitrates, resolutions and stalls.

Start at `score`. It takes a "document", which is one session in the JSON format of the reference
implementation, itu-p1203. These are the standard's names for its inputs and outputs:

    I.11, I.13   the audio segments and the video segments
    I.23         the stalls (the document's key is I23)
    O.21, O.22   the audio quality and the video quality of each second
    O.34         the audiovisual quality of each second
    O.35         the audiovisual quality of the whole session
    O.23         the session's quality as far as stalls go
    O.46         the session's MOS

Every output is on the scale from 1 (bad) to 5 (excellent).

A quarter of O.46 comes from the standard's 20 decision trees, "the trees". Their licence forbids shipping
them, so unless the user supplies them a small neural network, "the stand-in", approximates them.
"""

from scoring.p1203.clock import whole_frame_durations
from scoring.p1203.forest import ForestError
from scoring.p1203.losses import Losses, explain
from scoring.p1203.model import Model, load_model
from scoring.p1203.records import DocumentError
from scoring.p1203.scorer import Score, Scorer, Window
from scoring.p1203.scores import score, score_batch, score_windows

__all__ = [
    "DocumentError",
    "ForestError",
    "Losses",
    "Model",
    "Score",
    "Scorer",
    "Window",
    "explain",
    "load_model",
    "score",
    "score_batch",
    "score_windows",
    "whole_frame_durations",
]

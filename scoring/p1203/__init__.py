"""ITU-T P.1203 in Mode 0: a session's mean opinion score from its bitrates, resolutions and stalls."""

from scoring.p1203.clock import whole_frame_durations
from scoring.p1203.forest import ForestError
from scoring.p1203.losses import Losses, explain
from scoring.p1203.model import Model, load_model
from scoring.p1203.scores import Score, score, score_batch
from scoring.p1203.session import DocumentError
from scoring.p1203.windows import Window, score_windows

__all__ = [
    "DocumentError",
    "ForestError",
    "Losses",
    "Model",
    "Score",
    "Window",
    "explain",
    "load_model",
    "score",
    "score_batch",
    "score_windows",
    "whole_frame_durations",
]

"""The impact factors, each from 0 to 1 but for `variance`, which may exceed it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modeling.arrays import Floats

# Waterloo SQoE-III's, on which the profiles were set.
CHUNK_S = 2.0
_TINY = 1e-5


def factors_of_logs(logs: pd.DataFrame, p1203_video: Sequence[Floats]) -> pd.DataFrame:
    """As the paper's authors computed them. P.1203's quality stands in for what the logs lack."""
    grouped = logs.select_dtypes("number").groupby("session")
    mean, deviation = grouped.mean(), grouped.std().fillna(0)
    variation = deviation / (mean + _TINY)
    found = factors_of_p1203(
        wait_s=mean["rebuffering_duration"] / mean["chunk_duration"] * CHUNK_S,
        quality=pd.Series([np.mean(values) for values in p1203_video]),
        quality_deviation=pd.Series([pd.Series(values).std() for values in p1203_video]),
        bitrate_variation=variation["video_bitrate"],
    )
    if {"vmaf", "ssim"} <= set(logs.columns):
        found["quality"] = (mean["vmaf"] / 100 + mean["ssim"]) / 2
        found["variance"] = (variation["vmaf"] + variation["video_bitrate"]) / 2
    if "qp" in logs:
        found["compression"] = (mean["qp"] / 51).clip(upper=1)
    return found


def factors_of_p1203(
    *, wait_s: pd.Series, quality: pd.Series, quality_deviation: pd.Series, bitrate_variation: pd.Series
) -> pd.DataFrame:
    """`wait_s` is start-up and stalling per CHUNK_S played; `quality` is the mean of O.22, from 1 to 5."""
    share = (quality - 1) / 4
    variance = (quality_deviation.fillna(0) / 4 / (share + _TINY) + bitrate_variation.fillna(0)) / 2
    return pd.DataFrame(
        {
            "rebuffering": (wait_s / 2).clip(upper=1),
            "quality": share,
            "variance": variance,
            "compression": 1 - share,
        }
    )

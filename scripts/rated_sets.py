"""Reads the public sets of rated clips and sessions as inputs in P.1203's JSON format.

docs/scoring.md names their makers and terms. The folder has a sub-folder for each, under the names below.
"""

import gzip
import json
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scoring.p1203 import whole_frame_durations
from scoring.p1203.series import Floats

Document = dict[str, Any]

AVT_SETS = ("avt-uhd1", "avt-av1-hevc", "avt-hdr", "avt-nvc")
_WATERLOO_VIEWING = {
    "hdtv": {"device": "pc", "displaySize": "1920x1080"},
    "uhdtv": {"device": "pc", "displaySize": "3840x2160"},
    "phone": {"device": "mobile", "displaySize": "1920x1080"},
}
_CLIP_S = 8


@dataclass(frozen=True)
class RatedSet:
    """The inputs and the viewers' mean ratings of one set.

    Attributes:
        sources: The original video of each input.
        are_clips: Whether the inputs are short, steady and silent, so that only the picture was rated.
        is_on_scale: Whether the ratings are on the scale from 1 to 5. If not, only correlation counts.
        may_fit: Whether the extended score may be fitted on it.
    """

    name: str
    documents: list[Document]
    ratings: Floats
    sources: list[str]
    are_clips: bool = False
    is_on_scale: bool = True
    may_fit: bool = True

    def with_qp(self) -> "RatedSet":
        """Returns the inputs in which every segment has a QP. There may be none."""
        rows = [
            row
            for row, document in enumerate(self.documents)
            if all("qp" in segment for segment in document["I13"]["segments"])
        ]
        documents, sources = [self.documents[row] for row in rows], [self.sources[row] for row in rows]
        return replace(self, documents=documents, ratings=self.ratings[rows], sources=sources)

    def without_qp(self) -> "RatedSet":
        """Returns all inputs with their metadata alone."""
        documents = [
            document
            | {"I13": {"segments": [segment | {"qp": None} for segment in document["I13"]["segments"]]}}
            for document in self.documents
        ]
        return replace(self, documents=documents)


def read_rated_sets(folder: Path) -> list[RatedSet]:
    """Reads all nine sets."""
    return [
        *(_clips(folder / name, "3840x2160") for name in AVT_SETS),
        _waterloo(folder / "waterloo-sqoe3"),
        _waterloo(folder / "waterloo-sqoe4"),
        _p1203_open(folder / "p1203-open"),
        _live_netflix(folder / "live-nflx-2"),
        # CHUG names neither codec nor display, and its licence would pass on to coefficients fitted on it.
        replace(_clips(folder / "chug-portrait", "3840x2160"), is_on_scale=False, may_fit=False),
    ]


def _clips(folder: Path, display: str) -> RatedSet:
    table = pd.read_csv(folder / "clips.csv")
    if "orientation" in table:
        table = table[table["orientation"] == "portrait"]
    documents = []
    for clip in table.to_dict("records"):
        segment = _segment(clip.get("codec", "h264"), clip["width"], clip["height"], clip["fps"])
        segment |= {"duration": _CLIP_S, "bitrate": clip["bitrate_kbps"]}
        if pd.notna(clip.get("qp_mean")):
            segment |= {"qp": clip["qp_mean"], "bit_depth": int(clip["bit_depth"])}
        documents.append({"IGen": {"device": "pc", "displaySize": display}, "I13": {"segments": [segment]}})
    sources = table["source"].astype(str).str.removesuffix("_8s").tolist()
    return RatedSet(folder.name, documents, table["mos"].to_numpy(float), sources, are_clips=True)


def _waterloo(folder: Path) -> RatedSet:
    table = pd.read_csv(folder / "data.csv")
    documents = []
    for session in table.to_dict("records"):
        log = pd.read_csv(folder / "streaming_logs" / session["streaming_log"])
        durations_s = whole_frame_durations(log["chunk_duration"].tolist(), log["framerate"].tolist())
        codec = session["encoding_profile"].lower()
        segments = []
        for chunk, duration_s in zip(log.to_dict("records"), durations_s, strict=True):
            segment = _segment(codec, chunk["width"], chunk["height"], chunk["framerate"])
            segment |= {"duration": duration_s, "bitrate": chunk["video_bitrate"]}
            # SQoE-IV gives every H.265 chunk a QP of 30 to 35, whatever its content, while the QP of the same
            # chunks in H.264 runs from 8 to 34. That cannot be the pictures' mean.
            if codec == "h264":
                segment["qp"] = chunk["qp"]
            segments.append(segment)
        starts_s = accumulate(log["chunk_duration"], initial=0)
        stalls = [list(stall) for stall in zip(starts_s, log["rebuffering_duration"], strict=False)]
        viewing = _WATERLOO_VIEWING[session["device"]]
        documents.append({"IGen": viewing, "I13": {"segments": segments}, "I23": {"stalling": stalls}})
    return RatedSet(folder.name, documents, 1 + table["mos"].to_numpy(float) / 25, table["content"].tolist())


def _p1203_open(folder: Path) -> RatedSet:
    table = pd.read_csv(folder / "mos.csv")
    seconds = pd.read_csv(folder / "features_mode0.csv").sort_values("sample_index").groupby("pvs_id")
    documents = []
    for clip, context in zip(table["pvs_id"], table["context"], strict=True):
        log = seconds.get_group(clip)
        durations_s = whole_frame_durations([1.0] * len(log), log["framerate"].tolist())
        segments = [
            _segment("h264", second["coding_width"], second["coding_height"], second["framerate"])
            | {"duration": duration_s, "bitrate": second["bitrate_kbps_segment_size"]}
            for second, duration_s in zip(log.to_dict("records"), durations_s, strict=True)
        ]
        document = json.loads((folder / "mode0" / f"046-{clip}-{context}-input.json").read_bytes())
        del document["O22"]
        documents.append(document | {"I13": {"segments": segments}})
    sources = table["pvs_id"].str.extract(r"(SRC\d+)", expand=False).tolist()
    return RatedSet(folder.name, documents, table["mos"].to_numpy(float), sources)


def _live_netflix(folder: Path) -> RatedSet:
    with gzip.open(folder / "sessions.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines]
    documents, sources = [row["input"] for row in rows], [row["source"] for row in rows]
    return RatedSet(
        folder.name, documents, np.array([row["mos_z"] for row in rows]), sources, is_on_scale=False
    )


def _segment(codec: str, width: float, height: float, fps: float) -> dict[str, Any]:
    return {"codec": codec, "resolution": f"{width:.0f}x{height:.0f}", "fps": fps}

"""Encodes clips that are black, still, or easily mistaken for either, from a photograph in scikit-learn."""

import hashlib
from collections.abc import Callable, Sequence
from fractions import Fraction
from importlib.resources import files
from pathlib import Path
from typing import cast

import av
import numpy as np

from benchmarks.testbed.barcode import Luma
from collector.recorder.cache import cache_folder

_FPS = 30
_BLACK = 16
_NO_COLOUR = 128


def _panned(photo: Luma, pixels: float) -> Luma:
    return np.roll(photo, int(pixels), axis=1)


def _moving(photo: Luma, time_s: float) -> Luma:
    return _panned(photo, 100 * time_s)


def _small_motion(photo: Luma, time_s: float) -> Luma:
    """Moves only a patch of 1% of the picture, as a speaker's face does in a wide shot."""
    height, width = photo.shape
    patch = np.s_[height // 2 : height * 6 // 10, width // 4 : width * 35 // 100]
    picture = photo.copy()
    picture[patch] = _panned(photo, width / 200 * time_s)[patch]
    return picture


def _brief_faults(photo: Luma, time_s: float) -> Luma:
    """Has a black frame and then a held one for 0.3 s, every 1.7 s."""
    phase_s = time_s % 1.7
    if phase_s < 1 / _FPS:
        return np.full_like(photo, _BLACK)
    return _moving(photo, time_s - phase_s if phase_s < 0.3 else time_s)


# Each gives the picture at a time, from the photograph.
SCENES: dict[str, Callable[[Luma, float], Luma]] = {
    "moving": _moving,
    "black": lambda photo, time_s: np.full_like(photo, _BLACK),
    "still": lambda photo, time_s: photo,
    "slow pan": lambda photo, time_s: _panned(photo, 2 * time_s),
    "small motion": _small_motion,
    "dark": lambda photo, time_s: (_BLACK + (_panned(photo, 20 * time_s) - _BLACK) // 10).astype(np.uint8),
    "brief faults": _brief_faults,
}


def scene_clip(scenes: Sequence[tuple[str, int]], height: int, kbps: int, codec: str = "libx264") -> Path:
    """Returns a cached folder whose video.mp4 shows these `SCENES`, each for its number of seconds."""
    recipe = repr((scenes, height, kbps, codec)).encode() + Path(__file__).read_bytes()
    name = f"scenes-{hashlib.sha256(recipe).hexdigest()[:16]}"
    return cache_folder(name, lambda folder: _encode(folder / "video.mp4", scenes, height, kbps, codec))


def _encode(file: Path, scenes: Sequence[tuple[str, int]], height: int, kbps: int, codec: str) -> None:
    width = height * 16 // 9
    with av.open(str(files("sklearn.datasets.images") / "china.jpg")) as source:
        picture = next(source.decode(video=0)).reformat(width, height, "gray").to_ndarray()
    photo = (_BLACK + picture * (219 / 255)).astype(np.uint8)
    chroma = np.full((height // 2, width), _NO_COLOUR, np.uint8)
    names = [name for name, seconds in scenes for _ in range(seconds * _FPS)]
    options = {"preset": "veryfast", "deadline": "realtime", "cpu-used": "8", "g": str(2 * _FPS)}
    with av.open(str(file), "w", options={"movflags": "faststart"}) as output:
        video = cast(av.VideoStream, output.add_stream(codec, rate=_FPS, options=options))
        video.width, video.height, video.pix_fmt = width, height, "yuv420p"
        video.codec_context.bit_rate = kbps * 1000
        for number, name in enumerate(names):
            planes = np.vstack([SCENES[name](photo, number / _FPS), chroma])
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts, frame.time_base = number, Fraction(1, _FPS)
            output.mux(video.encode(frame))
        output.mux(video.encode())

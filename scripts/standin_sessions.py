"""Generates a broad range of P.1203 inputs to fit the stand-in on."""

import math
from random import Random
from typing import Any

# width, height, a usual kbit/s
RUNGS = [
    (256, 144, 90),
    (426, 240, 160),
    (640, 360, 400),
    (854, 480, 750),
    (1280, 720, 1800),
    (1920, 1080, 4500),
    (2560, 1440, 9000),
    (3840, 2160, 18000),
]
_RUNG_WEIGHTS = [2, 4, 4, 4, 4, 6, 0.5, 0.5]


def generate(random: Random) -> dict[str, Any]:
    low, high = random.choices([(1, 30), (30, 300), (300, 7200)], [15, 80, 5])[0]
    seconds = round(_log_uniform(random, low + 0.2, high), 2)
    if 30 <= seconds <= 300 and random.random() < 0.3:
        seconds = random.choice([30, 60, 60, 120, 180, 240, 300])
    video = _video(random, seconds)
    return {
        "IGen": {
            "device": random.choice(["pc", "pc", "mobile"]),
            "displaySize": random.choices(["1920x1080", "1280x720", "3840x2160"], [8, 1, 1])[0],
        },
        "I11": {"segments": _audio(random, video)},
        "I13": {"segments": video},
        "I23": {"stalling": _stalls(random, seconds)},
    }


def _log_uniform(random: Random, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def _rungs(random: Random, count: int) -> list[int]:
    """Each segment's place on the ladder."""
    one, other = random.choices(range(len(RUNGS)), _RUNG_WEIGHTS, k=2)
    pattern = random.choice(["steady", "steady", "ramp", "oscillate", "dip", "steps", "steps", "walk"])
    if pattern == "steady":
        return [one] * count
    if pattern == "ramp":
        pace = random.randint(1, 3)
        return [min(min(one, other) + i // pace, max(one, other)) for i in range(count)]
    if pattern == "oscillate":
        period = random.randint(1, 6)
        return [other if i // period % 2 else one for i in range(count)]
    if pattern == "dip":
        start, end = sorted(random.choices(range(count + 1), k=2))
        return [other if start <= i < end else one for i in range(count)]
    rungs = [one]
    chance = random.uniform(1, 5) / count if pattern == "steps" else random.uniform(0.1, 0.7)
    while len(rungs) < count:
        if random.random() > chance:
            rungs.append(rungs[-1])
        elif pattern == "steps":
            rungs += random.choices(range(len(RUNGS)), _RUNG_WEIGHTS)
        else:
            rungs.append(min(max(rungs[-1] + random.choice([-2, -1, 1, 2]), 0), 5))
    return rungs


def _video(random: Random, seconds: float) -> list[dict[str, Any]]:
    segment_s = max(random.choice([2, 2, 4, 5, 6, 10]), seconds // 150)
    fps = random.choices([10, 15, 24, 25, 30, 50, 60], [1, 2, 6, 5, 8, 1, 2])[0]
    codec = random.choices(["h264", "h265", "vp9"], [8, 1, 1])[0]
    generosity = _log_uniform(random, 0.4, 2.5) if random.random() < 0.9 else _log_uniform(random, 0.02, 6)
    jitter = random.choice([0, 0.1, 0.3])
    return [
        {
            "codec": codec,
            "duration": min(segment_s, seconds - index * segment_s),
            "resolution": f"{RUNGS[rung][0]}x{RUNGS[rung][1]}",
            "bitrate": RUNGS[rung][2] * generosity * math.exp(random.uniform(-jitter, jitter)),
            "fps": fps,
        }
        for index, rung in enumerate(_rungs(random, math.ceil(seconds / segment_s)))
    ]


def _audio(random: Random, video: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if random.random() < 0.1:
        return []
    codec = random.choices(["aaclc", "heaac", "ac3", "mp2"], [7, 2, 1, 1])[0]
    usual = random.random() < 0.7
    kbps = random.choice([48, 64, 96, 128, 128, 192, 256]) if usual else _log_uniform(random, 8, 400)
    follows_video = random.choice([0, 0, 0.3])
    return [
        {
            "codec": codec,
            "duration": segment["duration"],
            "bitrate": kbps * (segment["bitrate"] / 1500) ** follows_video,
        }
        for segment in video
    ]


def _stalls(random: Random, seconds: float) -> list[list[float]]:
    stalls = []
    if random.random() < 0.6:
        stalls.append([0, _log_uniform(random, 0.1, random.choice([3, 15, 15, 120]))])
    low, high = random.choices([(0, 0), (1, 1), (2, 3), (4, 8), (9, 80)], [33, 25, 25, 12, 5])[0]
    shortest, longest = random.choices([(0.1, 3), (1, 15), (5, 40), (20, 900)], [25, 45, 24, 6])[0]
    for _ in range(random.randint(low, high)):
        stalls.append([random.uniform(0, seconds), _log_uniform(random, shortest, longest)])
    if random.random() < 0.08:
        stalls.append([seconds, _log_uniform(random, 0.5, 120)])
    return sorted(stalls)

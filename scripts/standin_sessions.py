"""Generates a broad range of P.1203 inputs to fit the stand-in on."""

import math
from random import Random
from typing import Any

# A bitrate ladder: each resolution with a usual bitrate in kbit/s.
RUNGS = [
    ("256x144", 90),
    ("426x240", 160),
    ("640x360", 400),
    ("854x480", 750),
    ("1280x720", 1800),
    ("1920x1080", 4500),
    ("2560x1440", 9000),
    ("3840x2160", 18000),
]
_RUNG_OF_1080P = 5
# How often each rung is drawn.
_RUNG_WEIGHTS = [2, 4, 4, 4, 4, 6, 0.5, 0.5]


def generate(random: Random) -> dict[str, Any]:
    """Returns one random P.1203 document. Most last 30 s to 5 minutes, and some 1 s or up to 2 h."""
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
    """Returns each segment's place on the ladder, by a random pattern of adaptation."""
    first, second = random.choices(range(len(RUNGS)), _RUNG_WEIGHTS, k=2)
    pattern = random.choice(["steady", "steady", "ramp", "oscillate", "dip", "steps", "steps", "walk"])
    if pattern == "steady":
        return [first] * count
    if pattern == "ramp":
        segments_per_rung = random.randint(1, 3)
        lowest, highest = sorted((first, second))
        return [min(lowest + i // segments_per_rung, highest) for i in range(count)]
    if pattern == "oscillate":
        period = random.randint(1, 6)
        return [second if i // period % 2 else first for i in range(count)]
    if pattern == "dip":
        start, end = sorted(random.choices(range(count + 1), k=2))
        return [second if start <= i < end else first for i in range(count)]
    # "steps" jumps to any rung a few times, and "walk" often moves to a rung nearby.
    rungs = [first]
    chance = random.uniform(1, 5) / count if pattern == "steps" else random.uniform(0.1, 0.7)
    while len(rungs) < count:
        if random.random() > chance:
            rungs.append(rungs[-1])
        elif pattern == "steps":
            rungs += random.choices(range(len(RUNGS)), _RUNG_WEIGHTS)
        else:
            nearby = rungs[-1] + random.choice([-2, -1, 1, 2])
            rungs.append(min(max(nearby, 0), _RUNG_OF_1080P))
    return rungs


def _video(random: Random, seconds: float) -> list[dict[str, Any]]:
    segment_s = max(random.choice([2, 2, 4, 5, 6, 10]), seconds // 150)
    fps = random.choices([10, 15, 24, 25, 30, 50, 60], [1, 2, 6, 5, 8, 1, 2])[0]
    codec = random.choices(["h264", "h265", "vp9"], [8, 1, 1])[0]
    bitrate_factor = (
        _log_uniform(random, 0.4, 2.5) if random.random() < 0.9 else _log_uniform(random, 0.02, 6)
    )
    jitter = random.choice([0, 0.1, 0.3])
    rungs = [RUNGS[rung] for rung in _rungs(random, math.ceil(seconds / segment_s))]
    return [
        {
            "codec": codec,
            "duration": min(segment_s, seconds - index * segment_s),
            "resolution": resolution,
            "bitrate": usual_kbps * bitrate_factor * math.exp(random.uniform(-jitter, jitter)),
            "fps": fps,
        }
        for index, (resolution, usual_kbps) in enumerate(rungs)
    ]


def _audio(random: Random, video: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if random.random() < 0.1:
        return []
    codec = random.choices(["aaclc", "heaac", "ac3", "mp2"], [7, 2, 1, 1])[0]
    is_usual = random.random() < 0.7
    kbps = random.choice([48, 64, 96, 128, 128, 192, 256]) if is_usual else _log_uniform(random, 8, 400)
    exponent = random.choice([0, 0, 0.3])  # above 0, the audio's bitrate follows the video's
    return [
        {
            "codec": codec,
            "duration": segment["duration"],
            "bitrate": kbps * (segment["bitrate"] / 1500) ** exponent,
        }
        for segment in video
    ]


def _stalls(random: Random, seconds: float) -> list[list[float]]:
    """Returns [position, length] pairs: perhaps initial loading, some stalls, and rarely one at the end."""
    stalls = []
    if random.random() < 0.6:
        stalls.append([0, _log_uniform(random, 0.1, random.choice([3, 15, 15, 120]))])
    min_count, max_count = random.choices([(0, 0), (1, 1), (2, 3), (4, 8), (9, 80)], [33, 25, 25, 12, 5])[0]
    shortest, longest = random.choices([(0.1, 3), (1, 15), (5, 40), (20, 900)], [25, 45, 24, 6])[0]
    for _ in range(random.randint(min_count, max_count)):
        stalls.append([random.uniform(0, seconds), _log_uniform(random, shortest, longest)])
    if random.random() < 0.08:
        stalls.append([seconds, _log_uniform(random, 0.5, 120)])
    return sorted(stalls)

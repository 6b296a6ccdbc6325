"""Finds the size of the picture on screen, which is the size that P.1203 scores."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt

from collector.derive.screen.lookup import state_at
from collector.derive.screen.timeline import PlayedFrame
from storage.recording import ElementEvent, Plan, Video

# A width and a height, in pixels.
Size = tuple[int, int]

# A player in full screen may keep a bar of controls beside the picture.
_MIN_FULL_SCREEN_SHARE = 0.9


def fills_display(picture: Size, plan: Plan) -> bool:
    """Returns whether the picture is about as large as the display lets a picture of its shape be."""
    width, height = picture
    return max(width / plan.display_width, height / plan.display_height) >= _MIN_FULL_SCREEN_SHARE


def fit_into(picture: Size, box: tuple[float, float]) -> Size:
    """Returns the size of a picture that is scaled to fit into a box, keeping its shape."""
    (width, height), (box_width, box_height) = picture, box
    scale = min(box_width / width, box_height / height)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def shown_size(video: Video, frames: Sequence[PlayedFrame], plan: Plan) -> Size:
    """Returns the size at which the picture was shown for longest."""
    durations_s: dict[Size, float] = defaultdict(float)
    for frame in frames:
        durations_s[_size_on_screen(frame, state_at(video, frame.time_s), plan)] += frame.duration_s
    return max(durations_s, key=lambda size: durations_s[size])


def picture_notes(video: Video, size: Size, plan: Plan) -> list[str]:
    """Returns a note for the score if the picture's size is an estimate, or is smaller than planned."""
    if fills_display(size, plan):
        return []
    width, height = size
    if all(event.picture_px is None for event in video.events):
        return [f"The picture's size on screen, {width}x{height}, is estimated from its element's area."]
    if plan.inline:
        return []
    return [f"The player could not be put in full screen, and is scored at {width}x{height}."]


def _size_on_screen(frame: PlayedFrame, state: ElementEvent, plan: Plan) -> Size:
    display_width, display_height = plan.display_width, plan.display_height
    if state.picture_px and all(state.picture_px):
        width, height = state.picture_px
        return min(width, display_width), min(height, display_height)
    # Recordings from before 0.4.0 have only the element's area. The display's shape is assumed for it.
    scale = 1.0
    if state.area_px:
        scale = min(sqrt(state.area_px / (display_width * display_height)), 1)
    picture = (frame.width, frame.height) if frame.width and frame.height else (display_width, display_height)
    return fit_into(picture, (display_width * scale, display_height * scale))

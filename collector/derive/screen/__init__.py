"""Derives what the viewer saw: which video, when it moved, and at what quality.

`content` picks the page's main video, `accounting` builds its timeline, `segments` matches the played frames
to the delivered media, and `playback` sums it all up as metrics. The other modules serve these four.

Two clocks are in use. `time_s` is wall time since the page was opened, and `media_time_s` is a position
in the video. Events have the names of HTML's media events: `emptied` means that the source was removed.
"""

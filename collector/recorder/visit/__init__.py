"""Acts as the viewer on one visit: sets the tab up, finds the way to the video, and watches it.

`tab` joins the parts, and `watch` holds the main loop. The "content" is the video that the viewer came for,
as opposed to ads and previews. A fault is "failed" where the service is to blame, and "invalid" where the
probe is.
"""

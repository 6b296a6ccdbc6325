"""Makes sessions from HAR files that other tools wrote.

A HAR shows downloads but no player events, so the playback has to be estimated:

1. `har` reads the file, whichever tool exported it.
2. `visits` splits it into visits, each of which is one opening of a video.
3. `matching` finds the segment that each request fetched, from manifests or from a site's URLs (`sites`).
   The result is stored as the visit's recording: the raw data from which a session is derived.
4. `session` derives the session from that recording. It lays the downloads out on the video's `timeline`,
   and plays them through the `buffer_model`.
"""

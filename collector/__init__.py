"""Records a video in a browser, and derives a session from the recording.

recorder/     takes a plan, drives the browser and returns a recording
media/        reads media containers (such as MP4) and manifests
derive/       turns a recording into a session: its metrics and its score
har_import/   turns another tool's HAR file (a log of HTTP requests) into a session
daemon/       measures targets on a schedule, stores the sessions and raises alerts
lab/          measures test videos over impaired links

A "recording" holds the raw facts of one playback. A "session" is the measurement that is derived from it.
"""

"""Records a video in a browser, and derives a session from the recording.

recorder/     takes a plan, drives the browser and returns a recording
media/        reads containers and manifests
derive/       turns a recording into a session: its metrics and its score
har_import/   turns another tool's HAR into a session
daemon/       measures targets on a schedule, stores the sessions and raises alerts
lab/          measures test videos over impaired links
"""

"""Recording a video in a browser, and deriving a session from the recording."""

"""Finding, starting, talking to and ending the browser."""

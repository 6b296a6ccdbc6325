"""Listening to the browser and the network while a video plays. Nothing here judges."""

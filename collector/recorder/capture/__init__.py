"""Listens to the browser and the network while a video plays. It records, and judges nothing."""

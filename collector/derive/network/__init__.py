"""Derives how the video crossed the network: downloads, failed requests, delay and the page's loading."""

"""Reads codecs, sizes and times out of media containers and manifests.

A video reaches the browser in one of three ways, and each has a module that turns it into `Chunk` records:
`appends` for Media Source Extensions, `hls` for the browser's own HLS player, and `progressive` for one file.
A chunk is a run of one track's frames that reached the browser, whether or not it was played.
"""

"""Reading codecs, sizes and times out of media containers and playlists."""

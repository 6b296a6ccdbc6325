"""Follows a stream of fragmented MP4, as a player appends it or a playlist lists it."""

from collector.media.mp4 import boxes
from collector.media.mp4.tracks import Track, read_fragment, read_tracks
from collector.media.samples import MediaError, Samples

# A fragment is the unit that a player switches by, so it is cut up only where it is unusually long.
LONGEST_CHUNK_S = 10.0


class FragmentReader:
    def __init__(self) -> None:
        self._tracks: dict[int, Track] | None = None
        self.headers_read = 0

    def read(self, data: bytes) -> list[Samples]:
        """The samples of each fragment among these top-level boxes."""
        found = []
        for kind, content in boxes.children(data):
            if kind == b"moov":
                self._tracks = None  # so that a corrupt header cannot leave the previous one in force
                self._tracks = read_tracks(content)
                self.headers_read += 1
            elif kind == b"moof":
                if self._tracks is None:
                    raise MediaError("an MP4 fragment came without its header")
                found += read_fragment(content, self._tracks)
        return found

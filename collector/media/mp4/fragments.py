"""Follows a stream of fragmented MP4, as a player appends it or a playlist lists it."""

from dataclasses import replace

from collector.media.mp4 import boxes
from collector.media.mp4.tracks import Mp4Track, read_epoch_offset_s, read_fragment, read_tracks
from collector.media.samples import MediaError, Samples

# Players switch quality between fragments, so a fragment stays one chunk unless it is longer than this.
MAX_CHUNK_S = 10.0


class FragmentReader:
    """Reads each fragment (`moof`) with the latest header (`moov`). `headers_read` counts the headers."""

    def __init__(self) -> None:
        self._tracks: dict[int, Mp4Track] | None = None
        self._prft = b""  # A producer reference time applies to the next fragment.
        self.headers_read = 0

    def read(self, data: bytes) -> list[Samples]:
        """Returns the samples of each fragment among these top-level boxes.

        Raises:
            MediaError: A box is corrupt, or a fragment has no header before it.
        """
        samples = []
        for box_type, content in boxes.children(data):
            if box_type == b"moov":
                self._tracks = None  # A corrupt header must not leave the previous one in force.
                self._tracks = read_tracks(content)
                self.headers_read += 1
            elif box_type == b"prft":
                self._prft = content
            elif box_type == b"moof":
                prft, self._prft = self._prft, b""
                if self._tracks is None:
                    raise MediaError("an MP4 fragment came without its header")
                epoch_offset_s = read_epoch_offset_s(prft, self._tracks)
                fragment = read_fragment(content, self._tracks)
                samples += [replace(track, epoch_offset_s=epoch_offset_s) for track in fragment]
        return samples

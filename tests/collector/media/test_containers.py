"""Our readers against FFmpeg's own account of the same clips."""

import contextlib
import struct
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.testbed.clips import AV1, HEVC, HIGH, NTSC, VP9, audio_kbps, segment_kbps
from benchmarks.testbed.packaging import _remux, package
from collector.media.appends import Append, appended_chunks
from collector.media.downloads import Download, read_range
from collector.media.mp4.formats import aac_profile
from collector.media.mp4.fragments import FragmentReader
from collector.media.progressive import progressive_chunks
from collector.media.samples import MediaError, frame_rate


def of_kind(chunks, kind):
    return [chunk for chunk in chunks if chunk.kind == kind]


def kbps(chunks):
    return sum(chunk.bytes for chunk in chunks) * 8 / 1000 / sum(chunk.duration_s for chunk in chunks)


def assert_describe(chunks, clip, *, within):
    pictures = of_kind(chunks, "video")
    assert [kbps([chunk]) for chunk in pictures] == pytest.approx(segment_kbps(clip), rel=within)
    assert {(c.codec, c.width, c.height, c.fps) for c in pictures} == {
        (clip.codec, clip.width, clip.height, round(float(clip.fps), 3))
    }
    assert np.diff([chunk.start_s for chunk in pictures]) == pytest.approx(
        float(clip.frames_per_segment / clip.fps), abs=0.002
    )
    assert kbps(of_kind(chunks, "audio")) == pytest.approx(audio_kbps(clip), rel=0.02)


def download(folder, data, offset=0):
    file = folder / f"piece-{offset}"
    file.write_bytes(data)
    return Download("u", "u", 0.0, offset, file)


@pytest.mark.parametrize(
    ("kind", "clip"),
    [("mp4", HIGH), ("mp4", HEVC), ("mp4", AV1), ("mp4, index last", NTSC), ("mp4, fragmented", HIGH)],
)
def test_a_progressive_file(kind, clip):
    chunks = progressive_chunks([Download("u", "u", 0.0, 0, package(kind, clip) / "video.mp4")])
    assert_describe(chunks, clip, within=1e-6)


def test_the_edit_list_puts_the_first_frame_at_zero():
    chunks = progressive_chunks([Download("u", "u", 0.0, 0, package("mp4", HIGH) / "video.mp4")])
    assert of_kind(chunks, "video")[0].start_s == 0


def test_an_index_at_the_end_is_read_without_the_start_of_the_file(tmp_path):
    data = (package("mp4, index last", NTSC) / "video.mp4").read_bytes()
    tail = len(data) - 40_000
    assert_describe(progressive_chunks([download(tmp_path, data[tail:], tail)]), NTSC, within=1e-6)
    with pytest.raises(MediaError, match="index was not downloaded"):
        progressive_chunks([download(tmp_path, data[:tail])])


def appends(folder, buffer, mime, parts, offset_s=0.0):
    file = folder / f"buffer-{buffer}"
    file.write_bytes(b"".join(parts))
    positions = np.cumsum([0, *map(len, parts)]).tolist()
    return [
        Append(1.0, buffer, mime, offset_s, file, at, len(part))
        for at, part in zip(positions, parts, strict=False)
    ]


def track(folder, number, suffix):
    files = [
        *folder.glob(f"init-{number}.{suffix}"),
        *(folder / f"{number}-{n}.{suffix}" for n in range(1, 11)),
    ]
    return [file.read_bytes() for file in files]


def in_pieces(parts):
    return [part[at : at + 50_000] for part in parts for at in range(0, len(part), 50_000)]


def test_appended_mp4_moves_with_the_timestamp_offset(tmp_path):
    media = package("fmp4", HIGH)
    both = [
        append for n in (0, 1) for append in appends(tmp_path, n, "video/mp4", track(media, n, "m4s"), 100)
    ]
    chunks, unread = appended_chunks(both)
    assert (unread, chunks[0].start_s) == (None, 100)
    assert_describe(chunks, HIGH, within=1e-6)


def test_appended_webm_in_pieces(tmp_path):
    media = package("webm", VP9)
    both = [a for n in (0, 1) for a in appends(tmp_path, n, "video/webm", in_pieces(track(media, n, "webm")))]
    chunks, _ = appended_chunks(both)
    assert_describe(chunks, VP9, within=0.001)
    assert of_kind(chunks, "audio")[0].codec == "opus"


def test_appended_ts_in_pieces_has_no_container_overhead(tmp_path):
    chunks, _ = appended_chunks(
        appends(tmp_path, 0, "video/mp2t", in_pieces(track(package("ts", HIGH), 0, "ts")))
    )
    assert_describe(chunks, HIGH, within=0.005)


def test_a_fragment_without_its_header_is_named(tmp_path):
    parts = track(package("fmp4", HIGH), 0, "m4s")[1:]
    assert appended_chunks(appends(tmp_path, 0, "video/mp4", parts)) == (
        [],
        "an MP4 fragment came without its header",
    )


@pytest.mark.parametrize(("version", "epoch_s"), [(0, 1_800_000_000.25), (1, 2_100_000_000.5)])
def test_a_producer_reference_time_dates_the_next_fragment(tmp_path, version, epoch_s):
    header, first, second, third, *_ = track(package("fmp4", HIGH), 0, "m4s")
    timescale = struct.unpack_from(">I", header, header.index(b"mdhd") + 16)[0]
    ntp_time = int((epoch_s + 2_208_988_800) * 2**32) % 2**64
    content = struct.pack(">B3xIQ" + "IQ"[version], version, 1, ntp_time, 3 * timescale)
    prft = struct.pack(">I4s", 8 + len(content), b"prft") + content
    cut_short = struct.pack(">I4s4x", 12, b"prft")
    parts = [header, cut_short, first, prft, second, third]
    chunks, unread = appended_chunks(appends(tmp_path, 0, "video/mp4", parts, offset_s=100))
    assert ([chunk.produced_epoch_s for chunk in chunks], unread) == ([None, epoch_s - 1, None], None)


def test_ffmpegs_producer_reference_time_is_that_of_each_fragments_first_frame(tmp_path):
    flags = "frag_keyframe+delay_moov+default_base_moof"
    before_s = time.time()
    _remux([HIGH], tmp_path / "live.mp4", "mp4", movflags=flags, write_prft="wallclock")
    after_s = time.time()
    tracks = FragmentReader().read((tmp_path / "live.mp4").read_bytes())
    pictures = of_kind([chunk for samples in tracks for chunk in samples.chunks(0, 10)], "video")
    assert len(pictures) == 10
    assert all(before_s - 0.001 <= chunk.produced_epoch_s <= after_s for chunk in pictures)


@given(st.lists(st.tuples(st.integers(0, 1700), st.integers(0, 255)), min_size=1, max_size=6))
def test_a_damaged_index_gives_chunks_or_a_media_error(damage):
    header, segment, *_ = track(package("fmp4", HIGH), 0, "m4s")
    data = bytearray(header + segment)
    for at, byte in damage:
        data[at] = byte
    with contextlib.suppress(MediaError):
        for samples in FragmentReader().read(bytes(data)):
            assert all(chunk.duration_s > 0 and chunk.bytes >= 0 for chunk in samples.chunks(0, 10))


@given(
    st.sampled_from([12.5, 15, 24000 / 1001, 24, 25, 30000 / 1001, 30, 50, 60000 / 1001, 60]),
    st.sampled_from([12_800, 90_000]),
)
def test_the_frame_rate_survives_a_containers_clock_and_a_stretched_last_frame(fps, clock_hz):
    durations_s = np.diff(np.round(np.arange(round(2 * fps) + 1) / fps * clock_hz)) / clock_hz
    durations_s[-1] *= 3
    assert frame_rate(durations_s) == round(fps, 3)


@pytest.mark.parametrize(
    ("config", "codec"),
    [
        ("1190", "aaclc"),
        ("119056e500", "aaclc"),
        ("2b118800", "heaac"),
        ("eb098800", "heaac"),
        ("131056e598", "heaac"),
    ],
)
def test_aac_profiles(config, codec):
    assert aac_profile(bytes.fromhex(config)) == codec


def test_a_range_is_read_across_pieces_up_to_the_first_hole(tmp_path):
    pieces = [download(tmp_path, b"defg", 3), download(tmp_path, b"abcde"), download(tmp_path, b"z", 25)]
    assert (read_range(pieces, 1), read_range(pieces, 2, 6), read_range(pieces, 9)) == (
        b"bcdefg",
        b"cdef",
        b"",
    )

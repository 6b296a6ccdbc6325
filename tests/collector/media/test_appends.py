"""No append is lost, however a player feeds its buffers."""

import io
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import accumulate, pairwise
from random import Random

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.testbed.clips import Clip, segment_kbps
from benchmarks.testbed.packaging import package
from collector.lab.contents import generate_frames
from collector.media.appends import Append, appended_chunks
from collector.media.demux import demux
from collector.media.downloads import Download
from collector.media.progressive import progressive_chunks

H264 = (Clip(1, 320, 180, 100, seconds=8), Clip(2, 480, 270, 300, seconds=8))
VP9 = tuple(replace(clip, codec="vp9", audio=None) for clip in H264)
ID3_TAG = b"ID3\x04\x00\x00\x00\x00\x00\x20" + bytes(32)
TS_PACKET_BYTES = 188


@pytest.fixture(scope="module")
def appended(tmp_path_factory):
    """Makes an append of each part. The fields that are given are those of every append."""
    folder = tmp_path_factory.mktemp("appended")

    def make(mime_type, parts, **fields):
        file = folder / str(hash(b"".join(parts)))
        file.write_bytes(b"".join(parts))
        borders = pairwise([0, *accumulate(map(len, parts))])
        return [replace(Append(1.0, 0, mime_type, 0.0, file, a, b - a), **fields) for a, b in borders]

    return make


def files(kind, clips, *names):
    folder = package(kind, *clips)
    return [(folder / name).read_bytes() for name in names]


@cache
def switching(mime_type):
    """The parts of a stream that plays four seconds of one clip, and then four of a richer one."""
    if mime_type == "video/mp2t":
        return files("ts", H264, "0-1.ts", "0-2.ts", "1-3.ts", "1-4.ts")
    names = ("init-0", "0-1", "0-2", "init-1", "1-3", "1-4")
    if mime_type == "video/webm":
        return files("webm", VP9, *(f"{name}.webm" for name in names))
    return files("fmp4", H264, *(f"{name}.m4s" for name in names))


@cache
def audio_frames(mime_type, kbps, rate_hz=48_000):
    """Four seconds of noise as ADTS or MP3 frames."""
    encoder, container = {"audio/aac": ("aac", "adts"), "audio/mpeg": ("libmp3lame", "mp3")}[mime_type]
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(encoder, rate=rate_hz, layout="stereo")
        stream.codec_context.bit_rate = kbps * 1000
        for samples in [*generate_frames("anoisesrc", f"seed=1:duration=4:sample_rate={rate_hz}"), None]:
            output.mux(stream.encode(samples))
    with av.open(io.BytesIO(file.getvalue()), format=container.replace("adts", "aac")) as source:
        return [bytes(packet) for packet in source.demux() if packet.size]


def cut(data, positions):
    return [data[start:stop] for start, stop in pairwise([0, *sorted(positions), len(data)])]


def cut_positions(parts):
    """Anywhere, and above all within a few bytes of a border, where the headers are."""
    borders = list(accumulate(map(len, parts)))
    near = st.builds(int.__add__, st.sampled_from([0, *borders]), st.integers(-8, 24))
    return st.lists((near | st.integers(0, borders[-1])).map(lambda at: min(max(at, 0), borders[-1])))


def pictures(chunks):
    return [chunk for chunk in chunks if chunk.kind == "video"]


def kbps(chunk):
    return chunk.bytes * 8 / 1000 / chunk.duration_s


def spans(chunks):
    return [(round(chunk.start_s, 2), round(chunk.start_s + chunk.duration_s, 2)) for chunk in chunks]


@pytest.mark.parametrize(
    ("mime_type", "clips"), [("video/webm", VP9), ("video/mp2t", H264), ("video/mp4", H264)]
)
def test_one_append_may_hold_several_segments_and_a_switch(appended, mime_type, clips):
    chunks, unread = appended_chunks(appended(mime_type, [b"".join(switching(mime_type))]))
    assert unread is None
    assert [chunk.width for chunk in pictures(chunks)] == [320, 320, 480, 480]
    # A transport stream adds a delimiter to each frame, and the parameter sets to each keyframe.
    assert [kbps(chunk) for chunk in pictures(chunks)] == pytest.approx(
        segment_kbps(clips[0])[:2] + segment_kbps(clips[1])[2:], abs=2
    )


@pytest.mark.parametrize("mime_type", ["video/webm", "video/mp2t"])
@settings(max_examples=30)
@given(data=st.data())
def test_any_way_of_cutting_a_stream_gives_the_same_chunks(appended, mime_type, data):
    parts = switching(mime_type)
    pieces = cut(b"".join(parts), data.draw(cut_positions(parts)))
    assert appended_chunks(appended(mime_type, pieces)) == appended_chunks(appended(mime_type, parts))


def test_ts_segments_are_read_as_ffmpeg_reads_each_file(appended):
    parts = switching("video/mp2t")
    expected = [chunk for part in parts for samples in demux(part) for chunk in samples.chunks(1.0, 10)]
    assert appended_chunks(appended("video/mp2t", cut(b"".join(parts), range(0, 300_000, 1000)))) == (
        expected,
        None,
    )


def remuxed(clip, container, tracks, **options):
    file = io.BytesIO()
    with av.open(str(clip.file)) as source, av.open(file, "w", format=container, options=options) as output:
        copies = {
            stream.index: output.add_stream_from_template(stream, opaque=True)
            for stream in source.streams
            if stream.type in tracks
        }
        for packet in source.demux():
            if packet.size and packet.stream.index in copies:
                packet.stream = copies[packet.stream.index]
                output.mux(packet)
    return file.getvalue()


@pytest.mark.parametrize("tracks", [("video", "audio"), ("audio",)])
def test_a_ts_that_repeats_its_tables_between_keyframes_loses_nothing(appended, tracks):
    data = remuxed(H264[0], "mpegts", tracks, pat_period="0.05", pes_payload_size="0")
    chunks, unread = appended_chunks(appended("video/mp2t", [data]))
    assert unread is None
    assert len(chunks) == 8
    for samples in demux(data):
        own = [chunk for chunk in chunks if chunk.kind == samples.format.kind]
        assert sum(chunk.bytes for chunk in own) == samples.sizes.sum()
        assert sum(chunk.duration_s for chunk in own) == pytest.approx(samples.durations_s.sum(), abs=0.001)


def test_a_webm_with_a_cluster_for_each_frame_loses_nothing(appended):
    data = remuxed(VP9[0], "webm", ("video",), cluster_size_limit="1", live="1")
    # Recorders state no frame duration. This gives the DefaultDuration element an unknown id.
    for stream in (data, data.replace(b"\x23\xe3\x83", b"\x23\xe3\x84", 1)):
        chunks, unread = appended_chunks(appended("video/webm", [stream]))
        assert (unread, {chunk.fps for chunk in chunks}) == (None, {30})
        assert [kbps(chunk) for chunk in chunks] == pytest.approx(segment_kbps(VP9[0]), rel=0.001)


@pytest.mark.parametrize("mime_type", ["video/webm", "video/mp2t"])
def test_a_segment_that_is_appended_again_is_a_chunk_of_its_own(appended, mime_type):
    parts = switching(mime_type)
    chunks = pictures(appended_chunks(appended(mime_type, [*parts, parts[-2]]))[0])
    assert (len(chunks), chunks[-1]) == (5, chunks[-3])


@pytest.mark.parametrize("mime_type", ["video/webm", "video/mp2t", "video/mp4"])
@pytest.mark.parametrize("intact_bytes", [0, 2, 130, 5000])
@pytest.mark.parametrize("ending", ["noise", "abort"])
def test_a_broken_segment_does_not_lose_the_others(appended, mime_type, intact_bytes, ending):
    *before, victim, last = parts = switching(mime_type)
    noise = Random(1).randbytes(len(victim) - intact_bytes) if ending == "noise" else b""
    whole = pictures(appended_chunks(appended(mime_type, parts))[0])
    chunks, _ = appended_chunks(appended(mime_type, [*before, victim[:intact_bytes] + noise, last]))
    assert [*pictures(chunks)[:2], pictures(chunks)[-1]] == [*whole[:2], whole[-1]]


@pytest.mark.parametrize("mime_type", ["video/webm", "video/mp2t", "audio/aac"])
def test_bytes_that_are_not_media_are_named(appended, mime_type):
    *before, last = audio_frames(mime_type, 64) if mime_type == "audio/aac" else switching(mime_type)
    chunks, unread = appended_chunks(appended(mime_type, [*before, Random(1).randbytes(20_000), last]))
    assert chunks
    assert "is corrupt" in unread


@pytest.mark.parametrize("mime_type", ["video/webm", "video/mp2t", "audio/aac", "audio/mpeg"])
@settings(max_examples=40)
@given(damage=st.lists(st.tuples(st.integers(0, 1200), st.integers(0, 255)), min_size=1, max_size=20))
def test_damaged_headers_never_raise(appended, mime_type, damage):
    parts = audio_frames(mime_type, 64) if mime_type.startswith("audio") else switching(mime_type)
    data = bytearray(b"".join(parts))
    for position, byte in damage:
        data[position] = byte
    chunks, _ = appended_chunks(appended(mime_type, [bytes(data)]))
    assert chunks
    assert all(chunk.duration_s > 0 and chunk.bytes >= 0 for chunk in chunks)


def test_tracks_that_a_ts_gains_late_are_ignored():
    data = remuxed(H264[0], "mpegts", ("video", "audio"))
    pes_start = b"\x10\x00\x00\x01\xe0\x00\x00\x80\x00\x00"
    strays = [(bytes([0x47, 0x45, pid]) + pes_start).ljust(TS_PACKET_BYTES, b"\xff") for pid in range(40)]
    assert [len(samples.sizes) for samples in demux(data + b"".join(strays))] == [
        len(samples.sizes) for samples in demux(data)
    ]


def test_a_ts_whose_service_name_is_not_utf8_is_read():
    segment = switching("video/mp2t")[0]
    named = bytearray(segment.replace(b"Service01", b"\x15T\xe9l\xe9 \xff\xfe1", 1))
    end = 8 + named[7]
    named[end - 4 : end] = mpeg_crc(named[5 : end - 4]).to_bytes(4)
    assert named != segment
    assert [samples.sizes.sum() for samples in demux(bytes(named))] == [s.sizes.sum() for s in demux(segment)]


def mpeg_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ 0x104C11DB7 if crc >> 31 else crc << 1
    return crc


def as_the_browser_places(appends, frames, frame_s):
    """Gives each append the offset that it finds: the end of the frames that were whole before it."""
    ends = list(accumulate(map(len, frames)))
    played = [0, *accumulate(frame != ID3_TAG for frame in frames)]
    return [
        replace(
            append, offset_s=round(10 + played[np.searchsorted(ends, append.position, "right")] * frame_s, 6)
        )
        for append in appends
    ]


@pytest.mark.parametrize(
    ("mime_type", "rate_hz", "frame_samples"),
    [("audio/aac", 48_000, 1024), ("audio/mpeg", 44_100, 1152), ("audio/mpeg", 24_000, 576)],
)
@settings(max_examples=30)
@given(data=st.data())
def test_any_way_of_cutting_bare_audio_gives_the_same_chunks(
    appended, mime_type, rate_hz, frame_samples, data
):
    low, high = audio_frames(mime_type, 64, rate_hz), audio_frames(mime_type, 128, rate_hz)
    frames, frame_s = [ID3_TAG, *low, ID3_TAG, *high], frame_samples / rate_hz
    pieces = cut(b"".join(frames), data.draw(cut_positions(frames)))
    chunks, unread = appended_chunks(as_the_browser_places(appended(mime_type, pieces), frames, frame_s))
    whole, _ = appended_chunks(appended(mime_type, [b"".join(frames)], offset_s=10))

    assert unread is None
    assert [replace(chunk, start_s=0) for chunk in chunks] == [replace(chunk, start_s=0) for chunk in whole]
    assert [chunk.start_s for chunk in chunks] == pytest.approx([c.start_s for c in whole], abs=1e-5)
    assert {chunk.codec for chunk in chunks} == {"aaclc" if mime_type == "audio/aac" else "mp3"}
    assert sum(chunk.duration_s for chunk in chunks) == pytest.approx(len(low + high) * frame_s, abs=1e-4)
    assert [kbps(chunk) for chunk in chunks if chunk.duration_s > 1] == pytest.approx(
        [64, 64, 128, 128], rel=0.05
    )


def test_bare_audio_follows_a_jump_of_the_offset(appended):
    frames = audio_frames("audio/mpeg", 64)
    first, second = appended("audio/mpeg", [b"".join(frames[:50]), b"".join(frames[50:100])])
    assert spans(appended_chunks([first, replace(second, offset_s=30)])[0]) == [(0, 1.2), (30, 31.2)]


def test_the_seek_table_of_an_mp3_file_is_not_sound(appended):
    frames = audio_frames("audio/mpeg", 64)
    table = frames[0][:36] + b"Info" + frames[0][40:]
    assert spans(appended_chunks(appended("audio/mpeg", [table, *[b"".join(frames[:50])]]))[0]) == [(0, 1.2)]


@pytest.mark.parametrize(
    ("window_s", "expected"),
    [
        ((100, 108), [(100, 102), (102, 104), (104, 106), (106, 108)]),
        ((104, 106), [(104, 106)]),
        ((102.5, 107), [(104, 106), (106, 107)]),
        ((0, 100), []),
    ],
)
def test_the_append_window_drops_frames_up_to_the_next_keyframe(appended, window_s, expected):
    appends = appended("video/webm", switching("video/webm"), offset_s=100, window_s=window_s)
    assert spans(appended_chunks(appends)[0]) == expected


def test_frames_in_later_appends_wait_for_the_keyframe_too(appended):
    data = remuxed(H264[0], "mp4", ("video",), movflags="empty_moov+frag_keyframe", frag_duration="500000")
    chunks, _ = appended_chunks(appended("video/mp4", [data], window_s=(0.3, 100)))
    assert (chunks[0].keyframe, round(chunks[0].start_s)) == (True, 2)


def test_the_append_window_trims_audio_to_the_frame(appended):
    frames = audio_frames("audio/mpeg", 64)
    chunks, _ = appended_chunks(appended("audio/mpeg", [b"".join(frames)], window_s=(0.25, 1.21)))
    assert (spans(chunks), kbps(chunks[0])) == ([(0.24, 1.22)], pytest.approx(64))


@pytest.mark.parametrize("mime_type", ["video/webm", "video/mp2t", "video/mp4"])
def test_chunks_take_the_ad_mark_and_the_time_of_their_appends(appended, mime_type):
    *before, ad, last = appended(mime_type, switching(mime_type))
    chunks, _ = appended_chunks([*before, replace(ad, ad=True, time_s=2.0), replace(last, time_s=3.0)])
    assert [(c.ad, c.time_s) for c in pictures(chunks)] == [(False, 1), (False, 1), (True, 2), (False, 3)]


def test_an_append_that_holds_the_end_of_an_ad_does_not_mark_the_content(appended):
    parts = switching("video/webm")
    first, second = appended("video/webm", cut(b"".join(parts), [sum(map(len, parts[:2])) + 500]))
    chunks, _ = appended_chunks([replace(first, ad=True), second])
    assert [chunk.ad for chunk in chunks] == [True, False, False, False]


@pytest.mark.parametrize(
    ("name", "encoder"), [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.webm", "libvpx")]
)
def test_a_picture_that_the_media_holds_is_its_longest_frame(tmp_path, name, encoder):
    with av.open(str(tmp_path / name), "w") as output:
        stream = output.add_stream(encoder, rate=25)
        stream.codec_context.width, stream.codec_context.height = 64, 64
        for number, frame in enumerate(generate_frames("testsrc2", "size=64x64:rate=25:duration=1")):
            frame.pts, frame.time_base = number + 74 * (number > 10), Fraction(1, 25)
            frame.pict_type = av.video.frame.PictureType.NONE
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    [chunk] = progressive_chunks([Download("u", "u", 0.0, 0, tmp_path / name)])
    assert (chunk.longest_frame_s, chunk.duration_s) == pytest.approx((3, 3.96), abs=0.001)


def test_frames_that_a_ts_lost_are_not_a_picture_that_it_holds(appended):
    segment = switching("video/mp2t")[-1]
    [whole, _] = appended_chunks(appended("video/mp2t", [segment]))[0]
    holed = segment[: 100 * TS_PACKET_BYTES] + segment[300 * TS_PACKET_BYTES :]
    [damaged, sound] = appended_chunks(appended("video/mp2t", [holed]))[0]
    assert (whole.longest_frame_s, sound.longest_frame_s) == (pytest.approx(1 / 30, abs=0.001), 0)
    assert damaged.longest_frame_s < 0.1

"""The quantiser that we read from headers, against FFmpeg's decoder and its own reading of the headers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.testbed.quantisers import fragmented, header_qps, mean_qp, remux, true_qps
from collector.media.appends import Append, appended_chunks
from collector.media.downloads import Download
from collector.media.hls import hls_chunks
from collector.media.mp4.fragments import FragmentReader
from collector.media.progressive import progressive_chunks
from collector.media.qp.nal import Slice, picture_of
from collector.media.qp.quantisers import Quantisers, Reading
from collector.media.qp.reader import QpReader
from collector.media.qp.vp9 import Vp9Parser
from collector.media.samples import MediaError
from tests.collector.media.qp_clips import ENCODES, ONE_OF_EACH, assert_have_the_qps_of, clip, without_qp


def finished(read):
    """Returns the chunks that `read` gives with a new reader, and why they may lack their quantiser."""
    reader = QpReader()
    return reader.finish(read(reader))


def as_file(file):
    return finished(lambda qp: progressive_chunks([Download("u", "u", 0.0, 0, file)], qp))


def as_appended(file, mime_type="video/mp4"):
    appends = [Append(0.0, 0, mime_type, 0.0, file, 0, file.stat().st_size)]
    return finished(lambda qp: appended_chunks(appends, qp)[0])


def by_frame(runs):
    return [
        value if reading == Reading.INTER else {Reading.INTRA: None}[reading]
        for run in runs
        for reading, value in zip(run.quantisers.readings, run.quantisers.values, strict=True)
    ]


def our_qps(file, folder):
    return by_frame(FragmentReader(QpReader()).read(fragmented(file, folder / "fragments").read_bytes()))


@pytest.mark.parametrize("name", [name for name in ENCODES if name not in ("vp9 cyclic", "vp9 variance")])
def test_each_frames_header_is_read_as_ffmpeg_reads_it(name, tmp_path):
    assert our_qps(clip(name), tmp_path) == pytest.approx(header_qps(clip(name)))


@pytest.mark.parametrize(
    ("name", "bit_depth"),
    [
        ("h264", 8),
        ("h264 fixed", 8),
        ("h264 10 bits", 10),
        ("h265 10 bits", 10),
        ("vp9", 8),
        ("av1 10 bits", 10),
    ],
)
def test_a_chunk_has_the_mean_that_the_decoder_or_the_encoder_reports(name, bit_depth):
    [chunk], unread = as_file(clip(name))
    truth = true_qps(clip(name))
    assert (chunk.qp, chunk.bit_depth, unread) == (pytest.approx(mean_qp(truth), abs=0.01), bit_depth, None)
    assert chunk.qp_frames == sum(qp is not None for qp in truth)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_every_container_gives_the_same_quantiser(name, tmp_path):
    container, mime_type = ("mpegts", "video/mp2t") if name.startswith("h26") else ("webm", "video/webm")
    whole = remux(clip(name), tmp_path / "whole", container)
    with_base_offsets = remux(clip(name), tmp_path / "based", "mp4", movflags="frag_keyframe")
    results = [
        as_file(whole),
        as_file(with_base_offsets),
        as_appended(whole, mime_type),
        as_appended(fragmented(clip(name), tmp_path / "frames", "frag_every_frame")),
    ]
    if container == "webm":
        results.append(
            as_appended(remux(clip(name), tmp_path / "live", "webm", cluster_size_limit="1"), mime_type)
        )
    for chunks, unread in results:
        assert unread is None
        assert_have_the_qps_of(chunks, name)


@pytest.mark.parametrize("container", ["mpegts", "mp4"])
def test_the_browsers_own_hls(container, tmp_path):
    (tmp_path / "a.m3u8").write_text("#EXTM3U\n#EXTINF:2,\nmedia\n#EXT-X-ENDLIST\n")
    if container == "mp4":
        fragmented(clip("h265"), tmp_path / "media")
    else:
        remux(clip("h265"), tmp_path / "media", container)
    downloads = [
        Download(f"http://a/{name}", f"http://a/{name}", 0, 0, tmp_path / name)
        for name in ("a.m3u8", "media")
    ]
    chunks, _ = finished(lambda qp: hls_chunks("http://a/a.m3u8", downloads, (), qp)[0])
    assert_have_the_qps_of(chunks, "h265")


def test_only_the_downloaded_frames_of_a_file_are_read(tmp_path):
    data = remux(clip("h264"), tmp_path / "file", "mp4", movflags="faststart").read_bytes()
    [samples] = FragmentReader().read(fragmented(clip("h264"), tmp_path / "fragments").read_bytes())[:1]
    (tmp_path / "file").write_bytes(data[: data.index(b"mdat") + 4 + samples.sizes[:7].sum() - 1])
    [chunk], unread = as_file(tmp_path / "file")
    assert (chunk.qp, unread) == (pytest.approx(mean_qp(true_qps(clip("h264"))[:6]), abs=0.01), None)


def test_groups_of_pictures_weigh_the_same_and_slices_as_their_area():
    readings = np.array([Reading.INTER, Reading.INTRA, Reading.INTER, Reading.ABSENT, Reading.INTER])
    assert Quantisers(readings, np.array([20.0, 9, 30, 0, 34]), 8).mean() == (26, 4)
    assert picture_of([Slice(0, True, 20), Slice(0.25, False, 40)]) == (False, 35)
    two_fields = [Slice(0, False, 20), Slice(0.5, False, 24), Slice(0, False, 30)]
    assert picture_of(two_fields).qp == 26


def test_vp9_at_10_bits():
    # PyAV's libvpx encodes only 8 bits. This is a keyframe's header in profile 2, up to its size.
    bits = f"10 01 0 0 1 0 {0x498342:024b} 0 001 0".replace(" ", "")
    parser = Vp9Parser()
    assert parser.read(int(bits.ljust(160, "0"), 2).to_bytes(20)).intra
    assert parser.bit_depth == 10


def test_the_cyclic_refresh_of_live_vp9_is_allowed_for():
    [chunk], _ = as_file(clip("vp9 cyclic"))
    true_qp, base_qp = mean_qp(true_qps(clip("vp9 cyclic"))), mean_qp(header_qps(clip("vp9 cyclic")))
    assert abs(chunk.qp - true_qp) < min(abs(base_qp - true_qp), 5)


@pytest.mark.parametrize("name", ["h264 adaptive", "h265 no B", "vp9 variance"])
def test_a_header_that_does_not_hold_for_the_frame_gives_no_value(name):
    [chunk], unread = as_file(clip(name))
    assert (chunk.qp, chunk.qp_frames, chunk.bit_depth) == (None, 0, 8)
    assert "has adaptive quantisation" in unread


@pytest.mark.parametrize(
    ("name", "is_known"), [("h264 fixed", True), ("h264", False), ("h264 adaptive", False)]
)
def test_h264_of_an_unknown_encoder_is_trusted_only_at_a_fixed_qp(name, is_known, tmp_path):
    (tmp_path / "file").write_bytes(clip(name).read_bytes().replace(b"x264 - core", b"some - else"))
    [chunk], unread = as_file(tmp_path / "file")
    assert (chunk.qp is not None, "does not say" not in (unread or "")) == (is_known, is_known)


@pytest.mark.parametrize(("first", "is_known"), [("h264 10 bits", True), ("h264 adaptive", False)])
def test_the_settings_in_the_first_segment_hold_for_the_other_renditions(first, is_known, tmp_path):
    data = [fragmented(clip(name), tmp_path / "part").read_bytes() for name in (first, "h264")]
    (tmp_path / "file").write_bytes(data[0] + data[1].replace(b"x264 - core", b"some - else"))
    chunks, _ = as_appended(tmp_path / "file")
    assert {chunk.qp is not None for chunk in chunks} == {is_known}


def test_common_encryption_gives_no_value_and_changes_nothing_else(tmp_path):
    keys = {"encryption_scheme": "cenc-aes-ctr", "encryption_key": "11" * 16, "encryption_kid": "22" * 16}
    [chunk], unread = as_file(remux(clip("h264"), tmp_path / "file", "mp4", **keys))
    [clear], _ = as_file(clip("h264"))
    assert (chunk.qp, chunk.bit_depth, unread) == (None, 8, "the video is encrypted")
    assert (chunk.codec, chunk.bytes, chunk.duration_s) == (clear.codec, clear.bytes, clear.duration_s)


def mpeg_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1) ^ 0x104C11DB7 if crc >> 31 else crc << 1
    return crc.to_bytes(4)


def test_sample_aes_gives_no_value(tmp_path):
    data = remux(clip("h264"), tmp_path / "file", "mpegts").read_bytes()
    start = data.index(b"\x02\xb0")  # the program map table
    table = data[start : start + 3 + data[start + 2]]
    changed = table[:-4].replace(b"\x1b\xe1\x00", b"\xdb\xe1\x00")
    (tmp_path / "file").write_bytes(data.replace(table, changed + mpeg_crc(changed)))
    [chunk], unread = as_file(tmp_path / "file")
    assert (chunk.qp, unread) == (None, "the video is encrypted")


def test_encrypted_webm_gives_no_value(tmp_path):
    # Three optional fields of the track give way to content encodings, which name a key.
    encodings = bytes.fromhex("6d80 92 6240 8f 503381 01 5035 88 47e181 05 47e2 81 01")
    data = remux(clip("vp9"), tmp_path / "file", "webm").read_bytes()
    start = data.index(b"\xd7\x81\x01\x73\xc5\x88") + 3  # the track's UID, lacing and language
    assert data[start + 11 : start + 21] == b"\x9c\x81\x00\x22\xb5\x9c\x83und"
    (tmp_path / "file").write_bytes(data[:start] + encodings + data[start + len(encodings) :])
    [chunk], unread = as_file(tmp_path / "file")
    assert (chunk.qp, unread) == (None, "the video is encrypted")


def test_an_unknown_codec_is_named(tmp_path):
    (tmp_path / "file").write_bytes(clip("vp9").read_bytes().replace(b"vp09", b"vp08"))
    [chunk], unread = as_file(tmp_path / "file")
    assert (chunk.qp, chunk.bit_depth, unread) == (None, None, "the quantiser of vp8 is not read")


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_corrupt_sample_costs_only_its_own_chunk_the_quantiser(name, tmp_path):
    file = fragmented(clip(name), tmp_path / "file")
    intact, _ = as_appended(file)
    data = bytearray(file.read_bytes())
    start = data.rindex(b"mdat") + 4
    data[start : start + 40] = b"\xff" * 40
    file.write_bytes(data)
    chunks, unread = as_appended(file)
    assert (chunks[:-1], without_qp(chunks)) == (intact[:-1], without_qp(intact))
    assert (intact[0].qp is not None, chunks[-1].qp, unread) == (
        True,
        None,
        "a video frame's header is corrupt",
    )


@pytest.mark.parametrize("name", ONE_OF_EACH)
@settings(max_examples=60)
@given(data=st.data())
def test_no_damage_to_the_headers_raises_or_changes_anything_else(name, data, tmp_path_factory):
    file = tmp_path_factory.getbasetemp() / "damaged.mp4"
    content = bytearray(clip(name).read_bytes())
    media, description, positions = (content.index(box) for box in (b"mdat", b"stsd", b"stsc"))
    places = st.integers(media + 4, media + 900) | st.integers(description + 106, description + 200)
    places |= st.integers(positions + 4, positions + 20) | st.integers(media + 4, content.index(b"moov") - 5)
    for at, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), min_size=1, max_size=30)):
        content[at] = byte
    file.write_bytes(content)
    try:
        expected = progressive_chunks([Download("u", "u", 0.0, 0, file)])
    except MediaError:
        return
    chunks, _ = as_file(file)
    assert without_qp(chunks) == expected
    assert all(chunk.qp is None or -48 <= chunk.qp <= 255 for chunk in chunks)

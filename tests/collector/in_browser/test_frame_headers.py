"""The frame headers that the page script copies out of MP4, against the same stream read in full."""

import json
from random import Random

import pytest

from benchmarks.testbed.append_reader import append_reader
from benchmarks.testbed.clips import AV1
from benchmarks.testbed.packaging import package
from benchmarks.testbed.quantisers import fragmented, remux
from collector.media.appends import Append, appended_chunks
from collector.media.qp.reader import QpReader
from tests.collector.media.qp_clips import ENCODES, ONE_OF_EACH, clip, without_qp


@pytest.fixture(scope="module")
def page():
    with append_reader() as reader:
        yield reader


def read(appends):
    reader = QpReader()
    return reader.finish(appended_chunks(appends, reader)[0])


def read_in_full(file):
    return read([Append(0.0, 0, "video/mp4", 0.0, file, 0, file.stat().st_size)])


@pytest.mark.parametrize("name", ENCODES)
def test_the_headers_suffice_however_the_stream_is_cut(page, name, tmp_path):
    for flags, cut_count in (((), 0), ((), 3000), (("frag_every_frame",), 100)):
        file = fragmented(clip(name), tmp_path / "stream", *flags)
        data = file.read_bytes()
        cuts = Random(1).sample(range(len(data)), cut_count)
        assert read(page.feed(data, cuts).appends(tmp_path / "parts")) == read_in_full(file)


def test_sound_in_the_same_fragments_is_passed_over_and_the_media_stays_in_the_page(page, tmp_path):
    file = package("mp4, fragmented", AV1) / "video.mp4"
    forwarded = page.feed(file.read_bytes())
    chunks, unread = read(forwarded.appends(tmp_path / "parts"))
    assert (chunks, unread) == (read_in_full(file)[0], None)
    assert (tmp_path / "parts").stat().st_size < file.stat().st_size / 10


def test_an_unfinished_fragment_has_the_quantiser_of_the_frames_that_came(page, tmp_path):
    file = fragmented(clip("h264"), tmp_path / "stream")
    data = file.read_bytes()
    file.write_bytes(data[: (data.rindex(b"mdat") + len(data)) // 2])
    chunks, unread = read(page.feed(file.read_bytes()).appends(tmp_path / "parts"))
    assert (chunks, unread) == read_in_full(file)
    assert chunks[-1].qp is not None


def test_nothing_is_copied_out_of_encrypted_media(page, tmp_path):
    keys = {"encryption_scheme": "cenc-aes-ctr", "encryption_key": "11" * 16, "encryption_kid": "22" * 16}
    file = remux(clip("h264"), tmp_path / "stream", "mp4", movflags="frag_keyframe+delay_moov", **keys)
    forwarded = page.feed(file.read_bytes())
    assert json.loads(forwarded.json) == json.loads(page.feed(file.read_bytes(), frame_headers=False).json)
    assert read(forwarded.appends(tmp_path / "parts"))[1] == "the video is encrypted"


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_damage_never_throws_into_the_player_or_changes_anything_else(page, name, tmp_path):
    intact = fragmented(clip(name), tmp_path / "stream").read_bytes()
    random = Random(2)
    for _ in range(8):
        data = bytearray(intact)
        for at in random.sample(range(40, intact.index(b"mdat") + 1000), 6) + random.sample(
            range(len(data)), 50
        ):
            data[at] = random.randrange(256)
        cuts = random.sample(range(len(data)), 20)
        chunks, _ = read(page.feed(data, cuts).appends(tmp_path / "parts"))
        without_headers = page.feed(data, cuts, frame_headers=False).appends(tmp_path / "index")
        assert without_qp(chunks) == appended_chunks(without_headers)[0]

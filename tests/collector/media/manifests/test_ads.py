"""Ad breaks, however a manifest marks them."""

import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collector.media.manifests.hls import read_asset_list
from collector.media.manifests.model import ManifestError
from collector.media.manifests.reader import read_manifest, read_manifest_text
from collector.media.manifests.scte35 import SpliceSignal, read_binary
from tests.collector.har_import.builders import mpd, period
from tests.shared_data import shared_path

URL = "https://cdn.test/a/index.m3u8"
DATE = "#EXT-X-PROGRAM-DATE-TIME:2024-05-01T12:00:00Z"
RANGE = '#EXT-X-DATERANGE:ID="b",START-DATE="2024-05-01T14:00:04+02:00",'


def section(command, body, descriptors=b""):
    header = b"\xfc\x30\x00" + bytes(7) + b"\xff\xf0" + bytes([len(body), command])
    return header + body + len(descriptors).to_bytes(2) + descriptors + bytes(4)


def splice_insert(out, seconds=None):
    length = b"" if seconds is None else (0xFE << 32 | seconds * 90_000).to_bytes(5)
    flags = 0x4F | out << 7 | bool(length) << 5
    return section(5, bytes(4) + bytes([0x7F, flags]) + b"\xfe" + bytes(4) + length + bytes(4))


def time_signal(type_id, seconds=None):
    length = b"" if seconds is None else (seconds * 90_000).to_bytes(5)
    body = b"CUEI" + bytes(4) + bytes([0x7F, 0xBF | bool(length) << 6]) + length + b"\x09\x02id"
    body += bytes([type_id, 0, 0])
    return section(6, b"\xfe" + bytes(4), bytes([2, len(body)]) + body)


def marked(text):
    return [index for index, each in enumerate(read_manifest(text, URL).renditions[0].segments) if each.ad]


def hls(tags, first=0, title=""):
    """Five segments of 4 s. `tags` has the lines that come before each one."""
    lines = [f"{tags.get(index, '')}\n#EXTINF:4,{title}\ns{index}.ts" for index in range(5)]
    return "\n".join(["#EXTM3U", f"#EXT-X-MEDIA-SEQUENCE:{first}", *lines])


def dash(*events, attributes='mediaPresentationDuration="PT20S"'):
    stream = f'<EventStream schemeIdUri="urn:scte:scte35:2014:xml+bin" timescale="10">{"".join(events)}'
    template = '<SegmentTemplate media="$Number$.m4s" duration="4"/>'
    return mpd(period(template, more=stream + "</EventStream>"), attributes)


def event(time_s, message, attributes=""):
    if isinstance(message, bytes):
        message = f"<Signal><Binary>{base64.b64encode(message).decode()}</Binary></Signal>"
    return f'<Event presentationTime="{time_s * 10}" {attributes}>{message}</Event>'


@pytest.mark.parametrize(
    "tags",
    [
        {1: "#EXT-X-CUE-OUT:8"},
        {1: "#EXT-X-CUE-OUT:8.6"},
        {1: '#EXT-X-CUE-OUT:"8.000"'},
        {1: "#EXT-X-CUE-OUT:ID=7,Duration=8"},
        {1: "#EXT-X-CUE-OUT:30", 3: "#EXT-X-CUE-IN"},
        {1: "#EXT-X-CUE-OUT:5", 3: "#EXT-X-CUE-IN:ID=7"},
        {1: "#EXT-X-CUE-OUT:0", 2: "#EXT-X-CUE-OUT-CONT", 3: "#EXT-X-CUE-IN"},
        {1: "#EXT-X-CUE-OUT-CONT:22/30"},
        {1: "#EXT-X-CUE-OUT-CONT:ElapsedTime=22,Duration=30,SCTE35=/DA="},
        {1: "#EXT-X-CUE-SPAN:TIMEFROMSIGNAL=PT10S", 3: "#EXT-X-CUE-IN"},
        {1: '#EXT-X-CUE:TYPE="SpliceOut",DURATION=8,ID="1"'},
        {1: '#EXT-X-SCTE35:CUE="/DA=",CUE-OUT=YES', 3: '#EXT-X-SCTE35:CUE="/DA=",CUE-IN=YES'},
        {0: f"{DATE}\n{RANGE}DURATION=8,PLANNED-DURATION=30,SCTE35-OUT=0xFC"},
        {0: DATE, 4: f"{RANGE}PLANNED-DURATION=8,SCTE35-OUT=0xFC"},
        {0: f'{RANGE}END-DATE="2024-05-01T12:00:12Z",SCTE35-OUT=0xFC', 4: DATE.replace(":00Z", ":16Z")},
        {0: f"{DATE}\n{RANGE}PLANNED-DURATION=30,SCTE35-OUT=0xFC", 3: f"{RANGE}DURATION=8,SCTE35-IN=0xFC"},
        {0: f"{DATE}\n{RANGE}SCTE35-OUT=0xFC", 3: RANGE.replace(":04+", ":12+") + "SCTE35-IN=0xFC"},
        {0: f"{DATE}\n{RANGE}SCTE35-OUT=0x{splice_insert(True, 8).hex()}"},
        {0: f"{DATE}\n{RANGE}SCTE35-CMD=0x{time_signal(0x34, 8).hex()}"},
        {0: f'{DATE}\n{RANGE}CLASS="twitch-stitched-ad",DURATION=8'},
        {0: f"{DATE}\n{RANGE}DURATION=8".replace('"b"', '"stitched-ad-1"')},
    ],
)
def test_an_hls_break_in_each_spelling(tags):
    assert marked(hls(tags)) == [1, 2]


@pytest.mark.parametrize(
    "tags",
    [
        {1: "#EXT-X-CUE-OUT:0\n#EXT-X-CUE-IN"},
        {1: "#EXT-X-CUE-OUT:0"},
        {3: "#EXT-X-CUE-IN"},
        {0: f'{DATE}\n{RANGE}CLASS="chapter",DURATION=8'},
        {0: f"{DATE}\n{RANGE}DURATION=8,SCTE35-OUT=0x{time_signal(0x10).hex()}"},
    ],
)
def test_hls_marks_that_are_no_break(tags):
    assert marked(hls(tags)) == []


def test_a_live_window_can_open_in_a_break():
    assert marked(hls({2: "#EXT-X-CUE-IN"}, first=700)) == [0, 1]


@pytest.mark.parametrize(("title", "count"), [("Amazon|2474283", 5), ("Amazon rainforest, part 1", 0)])
def test_only_twitch_s_own_title_marks_an_ad(title, count):
    assert len(marked(hls({}, title=title))) == count


def test_interstitials_name_playlists_and_lists():
    tag = RANGE + 'CLASS="com.apple.hls.interstitial",'
    manifest = read_manifest(hls({0: tag + 'X-ASSET-URI="ad.m3u8"', 1: tag + 'X-ASSET-LIST="/l.json"'}), URL)
    assert manifest.ad_playlists == ("https://cdn.test/a/ad.m3u8",)
    assert manifest.ad_lists == ("https://cdn.test/l.json",)
    assert read_asset_list('{"ASSETS": [{"URI": "1.m3u8", "DURATION": 5}]}', URL) == (
        "https://cdn.test/a/1.m3u8",
    )
    with pytest.raises(ManifestError, match="no asset list"):
        read_asset_list("<html>", URL)


@pytest.mark.parametrize(
    "events",
    [
        [event(4, splice_insert(True, 8))],
        [event(4, splice_insert(True), 'duration="80"')],
        [event(4, splice_insert(True, 30)), event(12, splice_insert(False))],
        [event(4, time_signal(0x34)), event(8, time_signal(0x31)), event(12, time_signal(0x35))],
        [event(4, '<SpliceInsert outOfNetworkIndicator="true"/>', 'duration="80"')],
        [event(4, '<SegmentationDescriptor segmentationTypeId="48" segmentationDuration="720000"/>')],
    ],
)
def test_a_dash_break_in_each_spelling(events):
    assert marked(dash(*events)) == [1, 2]


@pytest.mark.parametrize(
    "message", [time_signal(0x10, 8), time_signal(0x20, 8), time_signal(0x35), splice_insert(False), b"junk"]
)
def test_programmes_chapters_and_returns_are_no_break(message):
    assert marked(dash(event(4, message, 'duration="80"'))) == []


def test_a_malformed_event_is_ignored():
    assert marked(
        dash(event(0, splice_insert(True), 'duration="soon"'), event(4, splice_insert(True, 8)))
    ) == [1, 2]


def test_a_live_template_knows_its_breaks():
    series = read_manifest(dash(event(4, splice_insert(True, 8)), attributes='type="dynamic"')).renditions[0]
    assert [series.series.segment(index).ad for index in range(4)] == [False, True, True, False]


@pytest.mark.parametrize("name", ["jurassic-compact-5975", "a2d-tv"])
def test_real_insertion_points_are_no_break(name):
    manifest = read_manifest(read_manifest_text(shared_path("manifests", "dash", f"dashmpdrs-{name}.mpd")))
    assert not any(segment.ad for each in manifest.renditions for segment in each.segments)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from([splice_insert(True, 8), time_signal(0x34, 8)]), st.data())
def test_a_cut_message_is_read_rightly_or_not_at_all(message, data):
    signals = read_binary(message[: data.draw(st.integers(0, len(message)))])
    assert signals in (None, [SpliceSignal(True, 5, 8)], [SpliceSignal(True, 0x34, 8)])

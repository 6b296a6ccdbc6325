"""A live manifest's dates reach the chunks that a player has appended, wherever it has put them."""

from pathlib import Path

import pytest

from collector.media.appends import Append
from collector.recorder.capture.manifest_index import ManifestIndex
from collector.recorder.capture.segment_dates import DatedSegment, SegmentDate, with_segment_dates
from collector.recorder.page_script.page_log import Fingerprint
from storage.recording import Chunk
from tests.viewing import exchange

BASE = "https://cdn.example/"
AT_1000_S = "#EXT-X-PROGRAM-DATE-TIME:1970-01-01T01:16:40+01:00"
MPD = """<MPD type="dynamic" availabilityStartTime="1970-01-01T00:16:40Z"><Period start="PT100S">
    <AdaptationSet mimeType="video/mp4">{}<Representation id="v">
    <SegmentTemplate timescale="10" duration="20" presentationTimeOffset="500" media="$Number$.m4s"/>
    </Representation></AdaptationSet></Period></MPD>"""
REFERENCE = '<ProducerReferenceTime type="{}" wallClockTime="1970-01-01T00:18:27Z" presentationTime="{}"/>'


def indexed(*versions):
    """The versions of the manifest are requested 10 s apart."""
    index = ManifestIndex()
    for number, text in enumerate(versions):
        index.add(text, BASE + "live", BASE + "live", 10 * number)
    return index


def playlist(*lines):
    return "\n".join(["#EXTM3U", "#EXT-X-TARGETDURATION:2", *lines, ""])


def date_of(index, name, at_s=1, **headers):
    request = exchange(BASE + name, at_s, at_s, 1)
    request.request["headers"] = headers
    dates = index.find(request.url).dates
    return dates and dates.date_of(request)


def dates_of_chunks(date, *starts_s, offset_s=0.0):
    """Each chunk lasts a second and has an append of its own, whose bytes are in the segment."""
    chunks = [Chunk(at, "video", "h264", start_s, 1, 9, True, "h") for at, start_s in enumerate(starts_s)]
    appends = [Append(chunk.time_s, 0, "video/mp4", offset_s, Path(), 0, 9) for chunk in chunks]
    segment = DatedSegment(date, [Fingerprint(chunk.time_s, "blob:", 0, 9, ()) for chunk in chunks])
    return [chunk.listed_epoch_s for chunk in with_segment_dates(chunks, appends, [segment])]


def test_segments_parts_and_byte_ranges_have_dates_of_their_own():
    index = indexed(
        playlist(
            AT_1000_S,
            "#EXTINF:2,\n#EXT-X-BYTERANGE:100@0\nall.ts",
            "#EXTINF:2,\n#EXT-X-BYTERANGE:50\nall.ts",
            '#EXT-X-PART:DURATION=0.5,URI="p0"\n#EXT-X-PART:DURATION=0.5,URI="p1"',
        )
    )
    assert date_of(index, "all.ts", Range="bytes=100-149") == SegmentDate(1002, 2)
    assert date_of(index, "all.ts", Range="bytes=100-") is None
    assert date_of(index, "p1") == SegmentDate(1004.5, 0.5)


def test_a_name_that_is_used_again_has_the_date_of_its_time():
    later = AT_1000_S.replace(":40+", ":50+")
    index = indexed(playlist(AT_1000_S, "#EXTINF:2,\nx.ts"), playlist(later, "#EXTINF:2,\nx.ts"))
    assert [date_of(index, "x.ts", at_s).date_s for at_s in (1, 11)] == [1000, 1010]


@pytest.mark.parametrize(
    "lines",
    [
        ("#EXTINF:2,\nx.ts",),
        (AT_1000_S, "#EXTINF:2,\nx.ts", "#EXT-X-ENDLIST"),
        (AT_1000_S, *["#EXTINF:2,\nx.ts"] * 2),
    ],
    ids=["no date", "on demand", "listed twice"],
)
def test_some_segments_have_no_date(lines):
    assert date_of(indexed(playlist(*lines)), "x.ts") is None


@pytest.mark.parametrize(
    ("reference", "earlier_s"),
    [
        ("", 0),
        (REFERENCE.format("captured", 600), 3),
        (REFERENCE.format("application", 600), 0),
        (REFERENCE.format("encoder", "soon"), 0),
    ],
)
def test_an_mpds_clock_counts_its_period_its_offset_and_its_reference_time(reference, earlier_s):
    assert date_of(indexed(MPD.format(reference)), "3.m4s") == (1104 - earlier_s, 2, 1050 - earlier_s)


def test_an_hls_segment_is_dated_only_if_all_of_it_and_nothing_else_was_found():
    date = SegmentDate(1000, 2)
    assert dates_of_chunks(date, 31, 32) == [1000, 1001]
    assert dates_of_chunks(date, 32) == [None]
    assert dates_of_chunks(date, 31, 32, 33) == [None] * 3


def test_a_dash_segment_is_dated_by_its_timestamps_unless_they_were_rewritten():
    date = SegmentDate(1104, 2, media_zero_s=1050)
    assert dates_of_chunks(date, 4.5, 5.5, offset_s=-50) == [1104.5, 1105.5]
    assert dates_of_chunks(date, 4.5, 5.5) == [None, None]

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collector.media.manifests.model import ManifestError
from collector.media.manifests.reader import read_manifest
from tests.collector.har_import.builders import MASTER, mpd, period, playlist

URL = "https://cdn.test/a/m?key=K"


def segments(text):
    return read_manifest(text, URL).renditions[0].segments


def timeline(entries):
    return period(
        f'<SegmentTemplate media="$Time$"><SegmentTimeline>{entries}</SegmentTimeline></SegmentTemplate>'
    )


def test_a_range_without_an_offset_follows_the_previous_one():
    text = "#EXTM3U\n#EXTINF:2,\n#EXT-X-BYTERANGE:1000@0\nf\n#EXTINF:2,\n#EXT-X-BYTERANGE:1200\nf"
    assert [segment.media.range for segment in segments(text)] == [(0, 1000), (1000, 1200)]


def test_a_delta_update_keeps_its_numbers():
    text = "#EXTM3U\n#EXT-X-MEDIA-SEQUENCE:11\n#EXT-X-SKIP:SKIPPED-SEGMENTS=2\n#EXTINF:4,\na\nb"
    assert [(each.number, each.duration_s) for each in segments(text)] == [(13, 4), (14, None)]


def test_variables_are_filled_in():
    text = '#EXTM3U\n#EXT-X-DEFINE:NAME="d",VALUE="x"\n'
    text += '#EXT-X-DEFINE:QUERYPARAM="key"\n#EXTINF:4,\n{$d}/s?k={$key}'
    assert segments(text)[0].media.url == "https://cdn.test/a/x/s?k=K"


def test_an_ad_break_ends_at_its_cue():
    text = (
        playlist(4)
        .replace("s0.m4s\n", "s0.m4s\n#EXT-X-CUE-OUT\n")
        .replace("s2.m4s\n", "s2.m4s\n#EXT-X-CUE-IN\n")
    )
    assert [segment.ad for segment in segments(text)] == [False, True, True, False]


@pytest.mark.parametrize(("rate", "fps"), [("30/1", 30), ("30000/1001", 29.97), ("25.000", 25)])
def test_frame_rates_are_inherited(rate, fps):
    manifest = read_manifest(mpd(period("")).replace('"25"', f'"{rate}"'))
    assert manifest.renditions[0].fps == pytest.approx(fps, abs=0.001)


def test_a_template_is_filled_to_the_period_s_end():
    found = segments(mpd(period('<SegmentTemplate media="$$$Bandwidth$-$Number%03d$" duration="8"/>')))
    assert [(each.media.url[-11:], each.duration_s) for each in found[1:]] == [
        ("$500000-002", 8),
        ("$500000-003", 8),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<html><body>404</body></html>", "HTML page"),
        ("/etc/hostname", "neither"),
        ("#EXTM3U\n", "neither variants nor segments"),
        (MASTER[: MASTER.index("high/")], "cut short"),
        (mpd(period(""))[:-9], "cut short"),
        ('{"clip_id": 1, "base_url": "", "video": [', "cut short"),
        (mpd(timeline('<S d="1" r="2000000000"/>')), "limit of 500,000 segments"),
        (mpd(timeline('<S d="0" r="-1"/>')), "above 0"),
        ('<!DOCTYPE MPD [<!ENTITY e "text">]>' + mpd(period("<BaseURL>&e;</BaseURL>")), "entities"),
        (
            '<!DOCTYPE MPD [<!ENTITY e SYSTEM "absent.txt">]>' + mpd(period("<BaseURL>&e;</BaseURL>")),
            "entities",
        ),
        ("#EXTM3U\n#EXTINF:4,\nhttp://[/s", "malformed URL"),
    ],
    ids=range(11),
)
def test_refusals_name_their_cause(text, cause):
    with pytest.raises(ManifestError, match=cause):
        read_manifest(text, URL)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 4)), min_size=1, max_size=6))
def test_a_timeline_lays_its_segments_end_to_end(runs):
    found = segments(mpd(timeline("".join(f'<S d="{d}" r="{r}"/>' for d, r in runs))))
    durations_s = [d for d, r in runs for _ in range(r + 1)]
    assert [each.duration_s for each in found] == durations_s
    assert [each.media.url.rpartition("/")[2] for each in found] == [
        str(sum(durations_s[:n])) for n in range(len(found))
    ]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from([MASTER, playlist(), mpd(timeline('<S t="0" d="4" r="-1"/>'))]), st.data())
def test_a_damaged_manifest_is_read_or_refused(text, data):
    at = data.draw(st.integers(0, len(text)))
    damaged = (
        text[:at]
        + data.draw(st.text('-09.,:"<>[#\n$', max_size=3))
        + text[at + data.draw(st.integers(0, 5)) :]
    )
    try:
        outcome = read_manifest(damaged, URL).renditions
    except ManifestError as error:
        outcome = str(error)
    assert outcome

"""Versions of live playlists on one timeline."""

from hypothesis import given, settings
from hypothesis import strategies as st

from collector.media.manifests.live import LiveTimeline
from collector.media.manifests.reader import read_manifest


def window(sequence, names, *, date_s=None, tags=None):
    lines = ["#EXTM3U", f"#EXT-X-MEDIA-SEQUENCE:{sequence}"]
    if date_s is not None:
        lines.append(f"#EXT-X-PROGRAM-DATE-TIME:2024-05-01T12:00:{date_s:02}Z")
    lines += [f"{(tags or {}).get(name, '')}\n#EXTINF:4,\n{name}.ts" for name in names]
    return read_manifest("\n".join(lines)).renditions[0]


def starts(*versions):
    """Where each version's first segment lies, and the number of restarts."""
    timeline = LiveTimeline()
    return [timeline.add(*version).segments[0].start_s for version in versions], timeline.restarts


def test_variants_that_are_numbered_apart_meet_at_the_live_edge():
    assert starts(("sd", window(10, "abc"), 0), ("hd", window(511, "BCD"), 3.8)) == ([0, 4], 0)


def test_dates_win_over_numbers():
    versions = ("sd", window(10, "abc", date_s=0), 0), ("hd", window(10, "BCD", date_s=4), 1)
    assert starts(*versions) == ([0, 4], 0)


def test_a_restart_comes_after_all_that_was_listed_before():
    versions = [("v", window(50, "abc"), 0), ("a", window(50, "ABC"), 0)]
    versions += [("v", window(0, "abc"), 30), ("a", window(0, "ABC"), 30), ("v", window(1, "bcd"), 34)]
    assert starts(*versions) == ([0, 0, 12, 12, 16], 1)


def test_an_older_copy_from_a_cache_is_no_restart():
    versions = ("v", window(6, "bcd"), 0), ("v", window(5, "abc"), 4), ("v", window(8, "def"), 8)
    assert starts(*versions) == ([0, -4, 8], 0)


def test_a_window_can_slide_under_one_sequence_number():
    assert starts(("v", window(0, "abc"), 0), ("v", window(0, "bcd"), 4)) == ([0, 4], 0)


def test_a_break_outlasts_the_window_that_had_its_cue():
    timeline, ads = LiveTimeline(), []
    for first in range(6):
        version = window(10 + first, "abcdefg"[first : first + 2], tags={"b": "#EXT-X-CUE-OUT:16"})
        ads.append(timeline.add("v", version, first * 4).segments[-1].ad)
    assert ads == [True, True, True, True, False, False]


_LINES = st.sampled_from(
    [
        "#EXTINF:4,\na", "#EXTINF:0,\nb", "c", "#EXT-X-MEDIA-SEQUENCE:7", "#EXT-X-MEDIA-SEQUENCE:-2",
        "#EXT-X-SKIP:SKIPPED-SEGMENTS=3", "#EXT-X-CUE-OUT:6", "#EXT-X-CUE-IN", "#EXT-X-CUE-OUT-CONT",
        "#EXT-X-PROGRAM-DATE-TIME:2024-05-01T12:00:00Z", '#EXT-X-PART:DURATION=1,URI="p"',
    ]
)  # fmt: skip


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.lists(_LINES, max_size=6)), max_size=5))
def test_every_segment_of_any_playlist_gets_a_place(versions):
    timeline = LiveTimeline()
    for time_s, (variant, lines) in enumerate(versions):
        listed = read_manifest("\n".join(["#EXTM3U", "#EXT-X-TARGETDURATION:4", *lines])).renditions[0]
        placed = timeline.add(variant, listed, time_s)
        assert [each.media for each in placed.segments] == [each.media for each in listed.segments]
        assert all(each.start_s is not None for each in placed.segments)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 6)), min_size=1, max_size=12), st.booleans())
def test_a_steady_stream_keeps_its_times_through_any_switches(polls, apart):
    versions, expected, first = [], [], -polls[0][1]
    for variant, step in polls:
        first += step
        names = [f"{variant}-{number % 5}" for number in range(first, first + 3)]
        versions.append((variant, window(first + apart * variant * 1000, names), first * 4))
        expected.append(first * 4)
    assert starts(*versions) == (expected, 0)

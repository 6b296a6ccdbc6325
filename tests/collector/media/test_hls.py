import pytest

from benchmarks.testbed.clips import HIGH, segment_kbps
from benchmarks.testbed.packaging import package
from collector.media.downloads import Download
from collector.media.hls import hls_chunks

BASE = "https://cdn.example/v/"


@pytest.fixture
def read(tmp_path):
    def read(*files, played=()):
        downloads = []
        for index, (name, content) in enumerate(files):
            (tmp_path / str(index)).write_bytes(content.encode() if isinstance(content, str) else content)
            downloads.append(Download(BASE + name, BASE + name, index, 0, tmp_path / str(index)))
        chunks, unread = hls_chunks(BASE + "a.m3u8", downloads, played)
        pictures = [chunk for chunk in chunks if chunk.kind == "video"]
        return [(chunk.start_s, round(chunk.bytes * 4 / 1000, -1)) for chunk in pictures], unread

    return read


def segment(number):
    return (package("ts", HIGH) / f"0-{number}.ts").read_bytes()


def expected(*starts_and_numbers):
    return [
        (pytest.approx(at_s, abs=0.01), pytest.approx(segment_kbps(HIGH)[n - 1], abs=8))
        for at_s, n in starts_and_numbers
    ]


def playlist(*lines, end="#EXT-X-ENDLIST"):
    return "\n".join(["#EXTM3U", *lines, end, ""])


def test_a_byte_range_without_an_offset_follows_the_previous_one(read):
    one, two = segment(1), segment(2)
    text = playlist(
        "#EXTINF:2,",
        f"#EXT-X-BYTERANGE:{len(one)}@0",
        "all.ts",
        "#EXTINF:2,",
        f"#EXT-X-BYTERANGE:{len(two)}",
        "all.ts",
    )
    assert read(("a.m3u8", text), ("all.ts", one + two)) == (expected((0, 1), (2, 2)), None)


def test_a_segment_after_a_seek_lies_where_the_playlist_puts_it(read):
    text = playlist(*(f"#EXTINF:2,\n{n} x.ts" for n in range(1, 6)))
    assert read(("a.m3u8", text), ("1%20x.ts", segment(1)), ("4%20x.ts", segment(4))) == (
        expected((0, 1), (6, 4)),
        None,
    )


def test_a_live_timeline_begins_where_the_player_joins(read):
    def window(first):
        return playlist(
            f"#EXT-X-MEDIA-SEQUENCE:{first}",
            *(f"#EXTINF:2,\n{n}.ts" for n in range(first, first + 3)),
            end="",
        )

    files = ("a.m3u8", window(1)), ("3.ts", segment(3)), ("a.m3u8", window(2)), ("4.ts", segment(4))
    looked_into = ("1.ts", segment(1)[:65_536])
    assert read(*files, looked_into, played={"/3.ts"}) == (expected((0, 3), (2, 4)), None)


def test_another_videos_playlist_is_left_out(read):
    files = ("a.m3u8", playlist("#EXTINF:2,\n1.ts")), ("ad.m3u8", playlist("#EXTINF:2,\n2.ts"))
    assert read(*files, ("1.ts", segment(1)), ("2.ts", segment(2))) == (expected((0, 1)), None)


def test_a_key_that_was_not_seen_is_named(read):
    text = playlist('#EXT-X-KEY:METHOD=AES-128,URI="key"', "#EXTINF:2,\n1.ts")
    assert read(("a.m3u8", text), ("1.ts", segment(1))) == (
        [],
        "the segments are encrypted, and their key was not seen",
    )


def live_window(sequence, *names):
    return playlist(f"#EXT-X-MEDIA-SEQUENCE:{sequence}", *(f"#EXTINF:2,\n{name}" for name in names), end="")


def test_a_playlist_imports_its_masters_variables(read):
    master = playlist('#EXT-X-DEFINE:NAME="d",VALUE="x"', "#EXT-X-STREAM-INF:BANDWIDTH=1\nv.m3u8", end="")
    text = playlist('#EXT-X-DEFINE:IMPORT="d"', "#EXTINF:2,\n{$d}/1.ts")
    assert read(("a.m3u8", master), ("v.m3u8", text), ("x/1.ts", segment(1))) == (expected((0, 1)), None)


def test_live_variants_may_have_their_own_sequence_numbers(read):
    master = playlist(*(f"#EXT-X-STREAM-INF:BANDWIDTH=1\n{name}.m3u8" for name in ("sd", "hd")), end="")
    files = ("a.m3u8", master), ("sd.m3u8", live_window(900, "s1", "s2")), ("s2", segment(2))
    files += ("hd.m3u8", live_window(7, "h2", "h3")), ("h3", segment(3))
    assert read(*files, played={"/s2", "/h3"}) == (expected((0, 2), (2, 3)), None)


def test_a_live_playlist_may_use_a_name_again(read):
    files = ("a.m3u8", live_window(5, "x", "y")), ("x", segment(1)), ("y", segment(2))
    files += ("a.m3u8", live_window(6, "y", "x")), ("x", segment(3))
    assert read(*files) == (expected((0, 1), (2, 2), (4, 3)), None)


def test_the_chunks_of_a_marked_ad_say_so(tmp_path):
    text = playlist("#EXTINF:2,\n1.ts", "#EXT-X-CUE-OUT:2", "#EXTINF:2,\n2.ts", "#EXTINF:2,\n3.ts")
    files = {"a.m3u8": text.encode()} | {f"{number}.ts": segment(number) for number in (1, 2, 3)}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    downloads = [Download(BASE + name, BASE + name, 0, 0, tmp_path / name) for name in files]
    chunks, _ = hls_chunks(BASE + "a.m3u8", downloads)
    assert [chunk.ad for chunk in chunks if chunk.kind == "video"] == [False, True, False]


@pytest.mark.parametrize(("kind", "resumes_at_s"), [("ts", 4), ("fmp4", 2)])
def test_live_chunks_are_dated_and_only_mpeg_ts_leaves_a_hole_for_a_skipped_segment(
    tmp_path, kind, resumes_at_s
):
    folder, suffix = package(kind, HIGH), "ts" if kind == "ts" else "m4s"
    header = ["init-0.m4s"] if kind == "fmp4" else []
    text = playlist(
        *(f'#EXT-X-MAP:URI="{name}"' for name in header),
        "#EXT-X-PROGRAM-DATE-TIME:1970-01-01T00:16:40Z",
        *(f"#EXTINF:2,\n0-{number}.{suffix}" for number in (1, 2, 3, 4)),
        end="",
    )
    (tmp_path / "a.m3u8").write_text(text)
    files = [tmp_path / "a.m3u8", *(folder / name for name in (*header, f"0-2.{suffix}", f"0-4.{suffix}"))]
    downloads = [Download(BASE + file.name, BASE + file.name, 0, 0, file) for file in files]

    def pictures(played):
        chunks, _ = hls_chunks(BASE + "a.m3u8", downloads, played)
        return [(round(chunk.start_s, 1), chunk.listed_epoch_s) for chunk in chunks if chunk.kind == "video"]

    assert pictures({f"/0-2.{suffix}"}) == [(0, 1002), (resumes_at_s, 1006)]
    assert [date_s for _, date_s in pictures(())] == [None, None]  # Where the player joined is not known.

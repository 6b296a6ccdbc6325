import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.redaction.digests import PLACEHOLDER
from storage.redaction.urls import host_only_url, redact_url

CDN = "https://cdn.example"
URL_PIECES = [
    *"////?&==#;~.-_@+",
    "live",
    "token",
    "key",
    "a",
    "7",
    "815",
    ".ts",
    "%3D",
    "%40",
    "m@x.example",
]
URL_PIECES += [
    "Gr33nTea",
    "Qm7xW2pL9zR4tV8nB3kY6cD1",
    "198.51.100.23",
    "eyJhbGciOi.eyJzdWIi.c2ln",
    "REDACTED",
]
PLACES = [
    "https://user:{}@cdn.example/v.m3u8",
    CDN + "/v.m3u8?token={}",
    CDN + "/v.m3u8?quality=720p&x9={}",
    CDN + "/v.m3u8?{}",
    CDN + "/v.m3u8?hdnts=exp=1~acl=/*~hmac={}",
    CDN + "/exp=1700000000~acl=%2F*~hmac={}/v.m3u8",
    CDN + "/exp%3D1~hmac%3D{}/v.m3u8",
    CDN + "/{}/1700000000/v.m3u8",
    CDN + "/api/manifest/signature/{}/file/index.m3u8",
    CDN + "/v.mp4;jsessionid={}",
    CDN + "/play/eyJhbGciOiJIUzI1NiJ9.{}.c2ln.m3u8",
    CDN + "/watch#access_token={}",
    CDN + "/#/watch?sig={}",
    CDN + "/embed?src=https%3A%2F%2Fo.example%2Fv.mp4%3Ftoken%3D{}",
]


def shape(url):
    return PLACEHOLDER.sub("#", redact_url(url))


@pytest.mark.parametrize("place", PLACES)
@given(
    st.randoms(use_true_random=True),
    st.sampled_from([bytes.hex, lambda raw: base64.urlsafe_b64encode(raw).decode()]),
)
def test_a_random_token_is_removed_wherever_it_stands(place, random, encode):
    token = encode(random.randbytes(18))
    redacted = redact_url(place.format(token))
    assert token[:12] not in redacted
    assert token[-12:] not in redacted
    assert redacted.startswith(CDN)
    assert redact_url(redacted) == redacted


@pytest.mark.parametrize(
    "name", ["token", "Signature", "wmsAuthSign", "X-Amz-Credential", "api_key", "password", "sid"]
)
def test_a_secrets_name_is_enough_however_plain_its_value(name):
    assert shape(f"{CDN}/v?{name}=abc") == f"{CDN}/v?{name}=#"


@pytest.mark.parametrize(
    "url",
    [
        "https://www.youtube.com/watch?v=dQw4w9WgXcQ&t=42",
        "https://www.aparat.com/v/x7f3k2q",
        "https://tube.example/w/kkGMgK9ZtnKfYAgnEtQbxv",
        "https://tube.example/videos/watch/9c9de5e8-0a1e-484a-b099-e80766180a6d",
        "https://news.example/2026/the-budget-in-five-charts-and-one-video/index.html",
        "https://cdn.example/videoplayback?itag=137&range=1000-250000&dur=212.091&mime=video%2Fmp4",
        "https://example.com/results?search_query=big+buck+bunny",
        "http://[::1]:8000/watch.html?player=hlsjs&src=master.m3u8",
        CDN + "/sample/WhatCarCanYouGetForAGrand.mp4",
        CDN + "/SubaruOutbackOnStreetAndDirt/bigBuckBunnyTrailer_1080p60.m3u8",
        CDN + "/film.ism/film-audio_eng=128002-video_eng=1001000-3.ts",
        CDN + "/QuarterlyResults2026Q3WebcastEN.mp4",
        CDN + "/live/news/720p/41.ts",
        CDN + "/series/the-office/season-1/3",
        CDN + "/series/the-office/season-1/3.mp4",
        CDN + "/movie/2024/trailers/1.mp4",
        CDN + "/live/news/1280x720/41.ts",
        CDN + "/video/x8abc12/1?p=41872",
        CDN + "/udp/239.1.1.1:1234",
        CDN + "/key/master.m3u8",
        CDN + "/i/stream_1@123456/poster@2x.png",
        CDN + "/find?author=alice&keyword=cats&design=flat&passage=3&compass=n&footprint=2",
        CDN + "/find?s=big+cats&h=720&state=texas&name=news&size=1920x1080",
    ],
)
def test_what_names_a_video_is_kept(url):
    assert redact_url(url) == url


@pytest.mark.parametrize(
    ("url", "cleaned"),
    [
        ("/live/max/blue/815.m3u8", "/live/#/#/815.m3u8"),
        ("/panel/movie/max/1234/815.mkv", "/panel/movie/#/#/815.mkv"),
        ("/timeshift/max/blue/60/2026-01-01:20-00/815.ts", "/timeshift/#/#/60/2026-01-01:20-00/815.ts"),
        ("/max/Gr33nTea/815", "/#/#/815"),
        ("/max/Summer2024/815.m3u8", "/#/#/815.m3u8"),
        ("/max/83749201/815.ts", "/#/#/815.ts"),
        ("/live/max/blue/815/index.m3u8", "/live/#/#/815/index.m3u8"),
        ("/live/max/Gr33nTea/news.m3u8", "/live/#/#/news.m3u8"),
        ("/get?u=max&p=blue&mac=001A79123456", "/get?u=#&p=#&mac=#"),
        ("/token/blue", "/token/#"),
        ("/password/blue/a.gif", "/password/#/a.gif"),
        ("/u/max@mail.example/films", "/u/#/films"),
        ("/u/max%40mail.example/films", "/u/#/films"),
        ("/ip/198.51.100.23/file/index.m3u8", "/ip/#/file/index.m3u8"),
        ("/v.mp4?a=198.51.100.23&b=2001%3Adb8%3A%3A1&c=m@x.example", "/v.mp4?a=#&b=#&c=#"),
        ("/v.mp4?name=Max+Muster&phone=491511&lat=48.1&lng=11.5", "/v.mp4?name=#&phone=#&lat=#&lng=#"),
        ("/v.mp4?t=1700003600-1234567890123&h=8f3a1c9b2e", "/v.mp4?t=#&h=#"),
    ],
)
def test_short_secrets_and_personal_data(url, cleaned):
    assert shape(CDN + url) == CDN + cleaned


@pytest.mark.parametrize(
    "place", ["/?key={}", "/?token={}", "/live/max/pw{}/1.ts", "/?a=0a1b2c3d4e5f6071829{}"]
)
def test_distinct_addresses_stay_distinct(place):
    urls = [CDN + place.format(number) for number in range(3000)]
    assert len(set(map(redact_url, urls))) == len(set(map(host_only_url, urls))) == 3000


@pytest.mark.parametrize("secret", ["pin=4711", "line=00000000000000004711", "c=REDACTED-0dd93d"])
def test_a_guess_at_a_secret_cannot_be_tested_without_the_key(secret, monkeypatch, tmp_path):
    short, random = f"{CDN}/v?{secret}", CDN + "/v?asset=0a1b2c3d4e5f60718293"
    here = redact_url(short), redact_url(random)
    assert (redact_url(short), redact_url(random)) == here
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert (redact_url(short) == here[0], redact_url(random) == here[1]) == (False, True)
    assert (tmp_path / "qoelab/digest.key").stat().st_mode & 0o777 == 0o600


@given(st.lists(st.sampled_from(URL_PIECES), max_size=12).map("".join))
@settings(max_examples=1000)
def test_cleaning_a_second_time_changes_nothing(rest):
    cleaned = redact_url(f"{CDN}/{rest}")
    assert redact_url(cleaned) == cleaned


@pytest.mark.parametrize(
    ("path", "token"),
    [
        ("/vod/media_w12345_tk{}_12.ts", "dG9rZW49U0VDUkVUMTIzNDU2Nzg5MDEy"),
        ("/movie/john/{}/a.mp4", "aB3dE5fG7hJ9k"),
        ("/Xy7aBcD9kL+mN0/{}==,1700000000/a.mp4", "pQrStUvXy7aB"),
    ],
)
def test_tokens_in_paths_as_streaming_servers_write_them(path, token):
    redacted = redact_url(CDN + path.format(token))
    assert token not in redacted
    assert redacted.endswith(path[-5:])


@given(st.text())
def test_any_text_after_a_scheme_keeps_no_login(text):
    assert "secret@" not in redact_url(f"https://me:secret@host/{text}")

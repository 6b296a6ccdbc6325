import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.capture.redact import redact_headers, redact_text, redact_url

CDN = "https://cdn.example"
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
    assert redact_url(f"{CDN}/v?{name}=abc") == f"{CDN}/v?{name}=REDACTED"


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
    ],
)
def test_what_names_a_video_is_kept(url):
    assert redact_url(url) == url


def test_distinct_opaque_addresses_stay_distinct():
    assert redact_url(f"{CDN}/?asset=0a1b2c3d4e5f60718293") != redact_url(
        f"{CDN}/?asset=0a1b2c3d4e5f60718294"
    )


def test_only_known_headers_are_kept():
    headers = {
        "Cookie": "a=b",
        "Authorization": "x",
        "X-Anything": "y",
        "Range": "bytes=0-",
        "Referer": f"{CDN}/?key=1",
    }
    assert redact_headers(headers) == {"Range": "bytes=0-", "Referer": f"{CDN}/?key=REDACTED"}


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


def test_urls_inside_a_message():
    assert redact_text("no /a.m3u8?token=1 today") == "no /a.m3u8?token=REDACTED today"
    assert redact_text(f"no {CDN}/a?sig=1 today") == f"no {CDN}/a?sig=REDACTED today"


@given(st.text())
def test_any_text_after_a_scheme_keeps_no_login(text):
    assert "secret@" not in redact_url(f"https://me:secret@host/{text}")

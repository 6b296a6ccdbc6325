import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.derive.cleaning import clean_recording
from collector.derive.network.cache_headers import read_cache_report, without_identifiers
from storage.codec import RECORDING
from tests.viewing import exchange, har, recording

HEADERS = [
    ({"cache-status": "Origin; hit; ttl=30, edge-1; fwd=uri-miss; stored"}, ("miss", "edge-1")),
    ({"cache-status": '"CDN, Inc"; fwd=stale; fwd-status=304'}, ("revalidated", None)),
    ({"cache-status": "Edge; hit; ttl=-412"}, ("stale", "Edge")),
    ({"cache-status": "Edge; fwd=bypass"}, ("bypass", "Edge")),
    ({"x-cache": "Miss from cloudfront", "x-amz-cf-pop": "FRA56-P4"}, ("miss", "FRA56-P4")),
    ({"x-cache": "RefreshHit from cloudfront"}, ("revalidated", None)),
    ({"x-cache": "Error from cloudfront"}, (None, None)),
    ({"x-cache": "TCP_MEM_HIT from a23-1-2-3 (AkamaiGHost/11)"}, ("hit", None)),
    ({"x-cache": "MISS, HIT", "x-served-by": "cache-iad2120-IAD, cache-fra19120-FRA"}, ("hit", "FRA")),
    ({"x-cache": "HIT\nMISS", "age": "30"}, ("miss", None)),
    ({"cf-cache-status": "DYNAMIC", "cf-ray": "8a1b2c3d4e5f6a7b-AMS"}, ("bypass", "AMS")),
    ({"x-cache-status": "EXPIRED"}, ("miss", None)),
    (
        {"server-timing": 'edge; dur=1, cdn-cache; desc=HIT, ak_p; desc="17_198.51.100.7";dur=1'},
        ("hit", None),
    ),
    (
        {"server-timing": 'cdn-cache-miss,cdn-pop;desc="JFK50-P1",cdn-rid;desc="aGVsbG8="'},
        ("miss", "JFK50-P1"),
    ),
    ({"cmsd-dynamic": '"shield-3";etp=9000, "edge-7";etp=480;rtt=30'}, (None, "edge-7")),
    ({"age": "12"}, ("hit", None)),
    ({"age": "0"}, (None, None)),
    ({"x-amz-cf-pop": "=HYPERLINK(1)"}, (None, None)),
]


@pytest.mark.parametrize(("headers", "expected"), HEADERS)
def test_the_cache_nearest_to_the_viewer_is_reported_also_after_cleaning(headers, expected):
    assert read_cache_report(headers) == expected
    assert (
        read_cache_report({name: without_identifiers(name, text) for name, text in headers.items()})
        == expected
    )


def test_a_recording_keeps_no_identifier_from_these_headers():
    headers = {
        "CF-Ray": "8a1b2c3d4e5f6a7b-AMS",
        "Server-Timing": 'cdn-cache;desc=HIT, ak_p;desc="198.51.100.7"',
    }
    made = recording(har=har(exchange("https://cdn.example/1.m4s", 0, 1, 9000, headers=headers)))
    stored = RECORDING.dump_json(clean_recording(made)).decode()
    assert [word in stored for word in ("8a1b2c", "198.51", "-AMS", "cdn-cache")] == [
        False,
        False,
        True,
        True,
    ]


@given(
    st.sampled_from(sorted({name for headers, _ in HEADERS for name in headers})), st.text('ahit-=;,"\n 0')
)
def test_any_value_is_read_without_an_error_and_trimmed_only_once(name, value):
    trimmed = without_identifiers(name, value)
    assert without_identifiers(name, trimmed) == trimmed
    assert read_cache_report({name: value}).status in (None, "hit")

import json
from dataclasses import replace

import pytest

from benchmarks.testbed.faults.cell import MatrixCell, replay
from benchmarks.testbed.faults.origin import FAULTS
from collector.derive.cleaning import clean_recording, clean_session
from collector.derive.network.downloads import read_requests
from collector.derive.session import derive_session
from storage.codec import RECORDING, session_json, unpack
from storage.recording import Fault, PlayerError
from storage.redaction.digests import PLACEHOLDER
from tests.viewing import MODEL, exchange, har, recording, started

IPTV = "http://tv.example/live/mmuster/Gr33nTea/815.m3u8"


def viewing_of(url, *exchanges, **fields):
    made = recording(started().play(5), har=har(*exchanges), **fields)
    return replace(made, plan=replace(made.plan, url=url, target=url))


def urls(made):
    return [PLACEHOLDER.sub("#", entry["request"]["url"]) for entry in made.har["log"]["entries"]]


def fetched(url, start_s, kind="Fetch", mime_type="application/json", **headers):
    made = exchange(url, start_s, start_s + 0.1, 5000)
    made.type = kind
    made.response |= {"mimeType": mime_type, "headers": headers}
    return made


def test_the_login_in_the_measured_address_is_hidden_wherever_else_it_turns_up():
    segment = "http://edge.example/hls/mmuster/Gr33nTea/815/a/seg-1.ts"
    made = viewing_of(
        IPTV,
        fetched(IPTV, 0, mime_type="application/x-mpegurl"),
        fetched(segment, 1, mime_type="video/mp2t"),
        title="Gr33nTea",
        fault=Fault("failed", f"the media returned HTTP 403: {segment}"),
        player_errors=(PlayerError(1, f"cannot load {IPTV}"),),
    )
    made.har["log"]["entries"][0]["response"]["statusText"] = "Gr33nTea has expired"
    cleaned = clean_recording(made)
    session = derive_session(made, MODEL)
    for text in (RECORDING.dump_json(cleaned).decode(), json.dumps(session_json(clean_session(session)))):
        assert ("Gr33nTea" in text, "mmuster" in text) == (False, False)
    assert urls(cleaned) == [
        "http://tv.example/live/#/#/815.m3u8",
        "http://edge.example/hls/#/#/815/a/seg-1.ts",
    ]
    assert clean_session(session) == derive_session(cleaned, MODEL)


def test_only_the_page_and_its_media_keep_their_paths_and_headers():
    page, film = "https://tv.example/watch/1", "https://cdn.example/film.mp4"
    redirect = fetched("https://tv.example/get?id=7", 3, location=film)
    redirect.response["status"] = 302
    made = viewing_of(
        page,
        fetched(page, 0, "Document", "text/html", Server="a", Cookie="b"),
        fetched("https://ads.example/frame/max?city=Bonn", 1, "Document", "text/html"),
        fetched("https://stats.example/b?who=max", 2, Server="a", **{"Content-Type": "application/json"}),
        redirect,
        fetched(film, 4, "Media", "video/mp4", Age="3", Authorization="c"),
    )
    cleaned = clean_recording(made)
    assert urls(cleaned) == [page, "https://ads.example/#", "https://stats.example/#", redirect.url, film]
    names = [
        [header["name"] for header in entry["response"]["headers"]] for entry in cleaned.har["log"]["entries"]
    ]
    assert names == [["Server"], [], ["Content-Type"], ["location"], ["Age"]]
    assert "max" not in json.dumps(cleaned.har)


def test_a_secret_that_swallows_a_files_ending_leaves_the_request_its_role():
    made = viewing_of("https://cdn.example/x", fetched("https://cdn.example/private.m4s", 0, mime_type=""))
    cleaned = clean_recording(made, ["private.m4s"])
    assert (urls(cleaned), read_requests(cleaned.har)[0].role) == (["https://cdn.example/#"], "media")


def test_a_name_that_the_user_gave_the_target_stays():
    made = recording(started().play(5))
    assert clean_recording(made, [made.plan.target]).plan.target == made.plan.target


def without_quotations(session):
    """Leaves out the texts that quote a media error, which is cleaned in the recording."""
    stalls = tuple(replace(stall, cause_evidence=None) for stall in session.stalls)
    errors = tuple(replace(error, message="") for error in session.errors)
    return replace(session, cause_evidence=None, stalls=stalls, errors=errors)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("player", ["hlsjs", "shaka"])
def test_cleaning_a_real_recording_changes_no_metric_and_a_second_time_nothing(player, fault):
    outcome = replay(MatrixCell(player, fault))
    cleaned = clean_recording(unpack(outcome.recording))
    assert clean_recording(cleaned) == cleaned
    derived = derive_session(cleaned, MODEL)
    assert clean_session(derived) == derived
    assert without_quotations(derived) == without_quotations(clean_session(outcome.session))

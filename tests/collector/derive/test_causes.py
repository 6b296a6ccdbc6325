"""Each test acts out a session with its requests and pings, and checks whom it blames and in which words."""

from dataclasses import replace

import pytest

from collector.derive.cleaning import clean_session
from collector.derive.session import derive_session
from scoring.causes.diagnosis import commonest_cause, diagnose_without_recording
from storage.recording import Fault, Load, Ping
from tests.stored import row
from tests.viewing import MODEL, Viewing, exchange, har, recording

SMALL = {"display_width": 1280, "display_height": 720}
SEGMENT_BYTES = 375_000  # Two seconds at 1,500 kbit/s.


def reply(
    name, start_s, first_byte_s, end_s, size=SEGMENT_BYTES, host="cdn-a.example", headers=None, **fields
):
    """Returns a request whose body arrives evenly, in a piece every 50 ms."""
    count = max(round((end_s - first_byte_s) / 0.05), 2)
    arrivals = [
        (first_byte_s + (end_s - first_byte_s) * (n + 1) / count, size // count) for n in range(count)
    ]
    headers = {"Content-Length": str(size)} | (headers or {})
    made = exchange(f"https://{host}/{name}", start_s, end_s, size, arrivals=arrivals, headers=headers)
    return replace(made, responded_s=first_byte_s, **fields)


def refusal(name, time_s, status, host="cdn-a.example"):
    return exchange(f"https://{host}/{name}", time_s, time_s + 0.02, 0, status=status)


def pings(rtt_ms=lambda time_s: 12.0, until_s=16):
    """`rtt_ms` gives each ping's round trip, or None if it is lost."""
    sent = [(number / 5, False) for number in range(2, 5 * until_s)] + [
        (until_s + 1 + n, True) for n in range(5)
    ]
    rtts_ms = [rtt_ms(0) if idle else rtt_ms(time_s) for time_s, idle in sent]
    return tuple(
        Ping(time_s, "192.0.2.1", "icmp", idle, "lost" if ms is None else "reply", ms)
        for (time_s, idle), ms in zip(sent, rtts_ms, strict=True)
    )


def stalled(*third, sent=None, **fields):
    """Two segments play until 4.5 s. The third is in the buffer at 7.7 s, after these requests for it."""
    viewing = Viewing().wait(0.5).deliver(0, 4).play(4).stall(3.2).deliver(4, 10).play(6)
    first = [reply("39.m4s", 0.1, 0.12, 0.3), reply("40.m4s", 0.3, 0.32, 0.5)]
    rest = [reply("42.m4s", 7.64, 7.65, 7.67), reply("43.m4s", 7.67, 7.68, 7.7)]
    # The buffer ends at 4 s of media until the stall.
    viewing.events = [
        replace(event, buffered_s=max(4 - event.media_time_s, 0)) if 0.5 <= event.time_s < 4.6 else event
        for event in viewing.events
    ]
    made = recording(
        viewing, har=har(*first, *third, *rest), pings=pings() if sent is None else sent, plan=SMALL
    )
    return derive_session(replace(made, **fields), MODEL)


LATE = reply("41.m4s", 0.5, 7.6, 7.64, host="cdn-b.example", headers={"X-Cache": "Miss from cloudfront"})
SLOW = reply("41.m4s", 0.5, 0.55, 7.64)


def test_a_late_reply_is_the_servers_and_the_sentence_says_whom_to_call():
    session = stalled(LATE)
    assert (session.cause, session.cause_host) == ("server", "cdn-b.example")
    assert session.cause_evidence == (
        "At 03:04:09 UTC playback stalled for 3.2 s: segment 41.m4s from cdn-b.example waited 7.1 s for its "
        "first byte (cache MISS), while pings to 192.0.2.1 stayed at 12 ms."
    )
    assert [(stall.cause, stall.host) for stall in session.stalls] == [("server", "cdn-b.example")]


def test_each_host_answers_for_what_it_served():
    session = stalled(LATE)
    hosts = {host.host: (host.played_s, host.stall_count, host.at_fault) for host in session.hosts}
    assert hosts == {"cdn-a.example": (8, 0, False), "cdn-b.example": (2, 1, True)}
    [late] = [segment for segment in session.segments if segment.host == "cdn-b.example"]
    assert (late.wait_ms, late.download_ms, late.cache_status) == (7100, 40, "miss")
    assert (session.media_host, session.cache_hit_pct) == ("cdn-a.example", 0)


@pytest.mark.parametrize(
    ("requests", "rtt_ms", "kind", "words"),
    [
        ([LATE], lambda s: None if 0.6 < s < 7.4 else 12, "outage", "not even the reply to a ping"),
        # TCP waits on for seconds after the path is back.
        ([LATE], lambda s: None if 0.6 < s < 2.6 else 12, "outage", "for 2.0 s"),
        ([SLOW], lambda s: 300 if s else 12, "throughput", "only 1,250 kbit/s arrived"),
        ([SLOW], lambda s: None if 1 < s < 7.6 else 12, "throughput", "pings stopped getting through"),
        ([SLOW], lambda s: None if s in (2, 5, 9, 11) else 60, "loss", "4 of 83 pings"),
        # A full queue drops pings by itself.
        (
            [SLOW],
            lambda s: None if s in (2, 5, 9, 11) else 300 if s else 12,
            "throughput",
            "from 12 to 300 ms",
        ),
        ([SLOW], lambda s: None if s == 3 else 600, "delay", "every round trip took 600 ms"),
        ([SLOW], lambda s: 600, "delay", "every round trip took 600 ms"),
        ([SLOW], lambda s: 12, "throughput", "for 1,628 kbit/s of picture and sound"),
        ([reply("41.m4s", 7.5, 7.52, 7.64)], lambda s: 12, "player", "let 5.0 s pass"),
        (
            [refusal("41.m4s", 0.5, 404), refusal("41.m4s", 3, 404), reply("41.m4s", 7.5, 7.52, 7.64)],
            lambda s: 12,
            "service",
            "41.m4s from cdn-a.example returned HTTP 404, as one of 2 failed requests",
        ),
        # An error that was made good at once does not explain the stall.
        ([refusal("41.m4s", 0.48, 503), SLOW], lambda s: 300 if s else 12, "throughput", "queue"),
        (
            [
                replace(refusal("41.m4s", 0.5, 0), response=None, error="net::ERR_NAME_NOT_RESOLVED"),
                reply("41.m4s", 7.5, 7.52, 7.64),
            ],
            lambda s: 12,
            "unreachable",
            "ERR_NAME_NOT_RESOLVED",
        ),
    ],
)
def test_a_stall_gets_the_cause_that_its_moment_shows(requests, rtt_ms, kind, words):
    session = stalled(*requests, sent=pings(rtt_ms))
    assert (session.cause, session.stalls[0].cause) == (kind, kind)
    assert words in session.cause_evidence


RETRY = reply("41.m4s", 7.5, 7.52, 7.64)
HANGING = replace(SLOW, arrivals=[(0.56, 1000), (0.6, 1000), (7.62, 1000), (7.64, 372_000)])
QUEUEING = pings(lambda s: 300 if s else 12)


def reload(time_s):
    return exchange("https://cdn-a.example/live.m3u8", time_s, time_s + 0.03, 900, "application/x-mpegurl")


def ranged(request, byte_range):
    return replace(request, request=request.request | {"headers": {"Range": f"bytes={byte_range}"}})


@pytest.mark.parametrize(
    ("requests", "sent", "kind", "host"),
    [
        pytest.param([refusal("41.m4s", 0.48, 503), LATE], None, "server", "cdn-b.example", id="failover"),
        pytest.param(
            [SLOW, refusal("subtitles.m3u8", 2, 404, host="text.example")],
            QUEUEING,
            "throughput",
            "cdn-a.example",
            id="a failure that nothing waited for",
        ),
        pytest.param(
            [
                ranged(refusal("all.mp4", 0.5, 403), "900-"),
                ranged(reply("all.mp4", 0.6, 0.62, 0.7), "0-899"),
                RETRY,
            ],
            None,
            "service",
            "cdn-a.example",
            id="another range is no retry",
        ),
        pytest.param(
            [LATE, reply("sound.m4s", 0.5, 0.55, 7.6, 112_000)],
            None,
            "server",
            "cdn-b.example",
            id="beside a trickle",
        ),
        pytest.param([HANGING, *map(reload, (2, 4, 6))], (), "server", "cdn-a.example", id="beside reloads"),
        pytest.param([HANGING], (), "outage", "cdn-a.example", id="nothing else arrives"),
        pytest.param(
            [replace(LATE, response=None, responded_s=None, arrivals=[], error="net::ERR_ABORTED"), RETRY],
            None,
            "no_answer",
            "cdn-b.example",
            id="pings to another host",
        ),
        pytest.param(
            [replace(refusal("token", 1, 503, host="api.example"), known_role="other"), RETRY],
            None,
            "unknown",
            None,
            id="after a call of the page failed",
        ),
    ],
)
def test_among_several_requests_the_one_that_was_waited_for_is_blamed(requests, sent, kind, host):
    session = stalled(*requests, sent=sent)
    assert (session.cause, session.cause_host) == (kind, host)


def test_a_player_is_not_blamed_for_media_that_the_har_does_not_show():
    assert stalled(har=har()).cause == "unknown"


def test_a_player_that_rests_until_it_is_too_late_is_to_blame_on_an_ample_link():
    viewing = Viewing().wait(0.5).deliver(0, 30).play(30).stall(1).deliver(30, 40).play(8)
    viewing.events = [
        replace(event, buffered_s=max(30 - event.media_time_s, 0)) if 0.5 <= event.time_s < 30.6 else event
        for event in viewing.events
    ]
    requests = har(reply("0.m4s", 0.1, 0.12, 0.5, 6_100_000), reply("1.m4s", 28.8, 28.82, 31.5, 2_035_000))
    session = derive_session(recording(viewing, har=requests, pings=pings(until_s=40), plan=SMALL), MODEL)
    assert (session.cause, "rested for 28.3 s" in session.cause_evidence) == ("player", True)


def test_a_marked_secret_is_hidden_in_the_file_names_of_the_evidence():
    session = stalled(refusal("greenteaparty.m4s", 0.5, 404), RETRY)
    assert "greenteaparty" in session.cause_evidence
    assert "greenteaparty" not in repr(clean_session(session, ["https://cdn-a.example/greenteaparty.m4s"]))


def test_without_pings_a_late_reply_is_not_pinned_on_the_server():
    assert stalled(LATE, sent=()).cause == "no_answer"


def test_a_gap_behind_a_queue_of_seconds_is_no_outage():
    arrivals = [(0.6, 4000), *((4.4 + number / 10, 4000) for number in range(32))]
    crawling = replace(SLOW, arrivals=arrivals)
    assert (
        stalled(crawling, sent=pings(lambda s: None if 0.5 < s < 1.8 else 2800 if 1 < s < 5 else 12)).cause
        == "throughput"
    )
    assert stalled(crawling, sent=pings(lambda s: None if 0.5 < s < 4.2 else 12)).cause == "outage"


def test_busy_cores_alone_are_no_evidence_against_the_probe():
    load = tuple(Load(number / 2, 100 if number < 16 else 20) for number in range(1, 28))
    assert stalled(reply("41.m4s", 7.5, 7.52, 7.64), load=load).cause == "player"


def test_errors_are_listed_with_their_time_status_and_host():
    session = stalled(refusal("41.m4s", 1, 404, host="cdn-b.example"), refusal("ad.gif", 2, 500), SLOW)
    [error] = [error for error in session.errors if error.host == "cdn-b.example"]
    assert (error.time_s, error.kind, error.status) == (1.02, "segment", 404)
    assert {host.host: host.error_count for host in session.hosts}["cdn-b.example"] == 1


def test_a_pause_with_a_full_buffer_is_the_players():
    viewing = Viewing().wait(0.5).deliver(0, 20).play(4).pause(2).play(6)
    session = derive_session(recording(viewing, plan=SMALL), MODEL)
    assert (session.cause, session.cause_host) == ("player", None)
    assert "10.0 s of media were buffered" in session.cause_evidence


def steady(size, took_s, *, live=None, headers=None, **fields):
    """Ten seconds of a small picture at 400 kbit/s, whose segments each took `took_s` to arrive."""
    viewing = Viewing(live=live)
    requests = []
    for number in range(5):
        start_s = 0.1 + number * max(took_s, 0.1)
        request = reply(f"{number}.m4s", start_s, start_s + 0.02, start_s + took_s, 101_000, **fields)
        if headers is not None:
            request.response["headers"] = headers
        requests.append(request)
    viewing.wait(1)
    for number, request in enumerate(requests):
        viewing.deliver(2 * number, 2 * number + 2, 400, size, time_s=min(request.ended_s, 1 + 2 * number))
    made = recording(viewing.play(10, size), har=har(*requests), pings=pings(), plan=SMALL)
    return derive_session(made, MODEL)


@pytest.mark.parametrize(
    ("took_s", "better_kbps", "kind", "words"),
    [
        (0.8, 0, "encoding", "the manifest offers no better rendition"),
        (0.8, 900, "throughput", "the next better rendition has 900 kbit/s and a player needs headroom"),
        (0.8, 1500, "throughput", "only 1,010 kbit/s arrived"),
        (0.1, 900, "player", "the player did not step up"),
        (
            0.8,
            None,
            "throughput",
            "for 528 kbit/s of picture and sound, and a player needs headroom above the bitrate",
        ),
        (0.1, None, "encoding", "so the network had room"),
    ],
)
def test_a_poor_picture_is_judged_against_what_was_on_offer(took_s, better_kbps, kind, words):
    session = steady((426, 240), took_s, better_kbps=better_kbps)
    assert (session.cause, session.quality_cause) == (kind, kind)
    assert session.cause_evidence.startswith("For 10 s the picture was 240p at 400 kbit/s: ")
    assert words in session.cause_evidence


def test_a_live_stream_that_arrives_as_it_is_encoded_does_not_lack_throughput():
    session = steady((426, 240), 1.9, live=True, headers={"Transfer-Encoding": "chunked"})
    assert session.cause == "encoding"


def test_a_live_stream_that_arrives_at_once_is_not_taken_to_be_paced():
    session = steady((426, 240), 0.1, live=True, headers={"Server": "x"}, better_kbps=900)
    assert "8,080 kbit/s arrived" in session.cause_evidence


def test_a_good_session_has_no_cause():
    session = derive_session(recording(Viewing().deliver().wait(1).play(30), plan=SMALL), MODEL)
    assert (session.mos > 4, session.cause, session.cause_evidence, session.error_count) == (
        True,
        None,
        None,
        0,
    )


def test_the_sessions_cause_is_the_one_that_cost_the_most():
    def paused_for(seconds, size):
        viewing = Viewing().wait(0.5).deliver(0, 60, 900, size).play(20, size).pause(seconds).play(20)
        requests = [reply(f"{n}.m4s", n / 100, n / 100 + 0.001, n / 100 + 0.01, 226_000) for n in range(30)]
        return derive_session(recording(viewing, har=har(*requests), plan=SMALL), MODEL)

    brief, long = paused_for(0.4, (256, 144)), paused_for(40, (512, 288))
    assert (brief.cause, brief.quality_cause, brief.stalls[0].cause) == ("encoding", "encoding", "player")
    assert (long.cause, long.quality_cause) == ("player", "encoding")


def test_the_steps_of_a_slow_start_add_up_and_name_what_was_waited_for():
    timing = dict.fromkeys(("dnsStart", "requestTime"), 0) | {
        "dnsEnd": 100,
        "connectStart": 100,
        "sslStart": 130,
    }
    timing |= {"sslEnd": 180, "connectEnd": 180, "sendStart": 180, "sendEnd": 180, "receiveHeadersEnd": 380}
    manifest = exchange("https://cdn-a.example/a.mpd", 0, 0.4, 900, "application/dash+xml", timing=timing)
    licence = reply("licence", 0.5, 4.4, 4.4, 200, host="drm.example", known_role="licence")
    beacon = replace(reply("beacon", 0, 4, 4.1, 10), type="Image")
    requests = har(manifest, beacon, reply("1.m4s", 0.45, 0.47, 0.9), licence)
    viewing = Viewing().wait(0.9).deliver().wait(3.7).event("play").play(30)
    viewing.events[0] = replace(viewing.events[0], type="play")
    session = derive_session(recording(viewing, har=requests, pings=pings(), plan=SMALL), MODEL)
    steps = {step.step: step.duration_s for step in session.startup_steps}
    assert steps == pytest.approx(
        {"page": 0, "dns": 0.1, "connect": 0.03, "tls": 0.05, "manifest": 0.22}
        | {"licence": 3.9, "media": 0.05, "player": 0.25}
    )
    assert sum(steps.values()) == pytest.approx(session.startup_delay_s)
    assert (session.cause, session.startup_cause, session.cause_host) == ("server", "server", "drm.example")


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({"response": {"status": 503, "mimeType": "", "headers": {}}}, "service"),
        ({"response": None, "error": "net::ERR_ADDRESS_UNREACHABLE"}, "unreachable"),
        ({"response": None, "responded_s": None, "ended_s": None}, "no_answer"),
    ],
)
def test_a_failure_is_judged_by_its_requests_and_not_by_the_words_of_its_reason(changes, kind):
    manifest = replace(exchange("https://cdn-b.example/a.m3u8", 0.1, 0.2, 0), **changes)
    fault = Fault("failed", "the page says ERR_NAME_NOT_RESOLVED and did not answer")
    session = derive_session(recording(har=har(manifest), fault=fault, ended_s=30), MODEL)
    assert (session.cause, session.cause_host, session.media_host) == (kind, "cdn-b.example", "cdn-b.example")
    assert (session.error_count, session.hosts[0].at_fault) == (1, True)


@pytest.mark.parametrize(
    ("requests", "rtt_ms", "kind"),
    [
        ([LATE], lambda s: 12, "server"),
        ([LATE], lambda s: None if 0.6 < s < 7.4 else 12, "outage"),
        ([SLOW], lambda s: 300 if s else 12, "throughput"),
        # The rates do not show whether the player was refused or did not ask.
        ([refusal("41.m4s", 0.5, 404), reply("41.m4s", 7.5, 7.52, 7.64)], lambda s: 12, "unknown"),
    ],
)
def test_a_session_without_its_recording_gets_what_its_rates_allow(requests, rtt_ms, kind):
    stored = replace(stalled(*requests, sent=pings(rtt_ms)), cause=None)
    assert diagnose_without_recording(stored, MODEL).cause == kind


@pytest.mark.parametrize(("names", "kind"), [(["1.m4s"], "player"), (["1.m4s", "1.m4s"], "service")])
def test_media_that_arrives_and_is_never_played_is_the_players_unless_it_tried_again(names, kind):
    requests = har(*(reply(name, 0.1 + n, 0.12 + n, 0.2 + n) for n, name in enumerate(names)))
    assert derive_session(recording(Viewing().wait(20), har=requests), MODEL).cause == kind


def test_the_commonest_known_cause_stands_for_several_sessions():
    kinds = ["unknown", "unknown", "unknown", "server", "loss", "loss"]
    sessions = [row(cause=kind) for kind in kinds]
    cause, example = commonest_cause(sessions)
    assert (cause.kind, example) == ("loss", sessions[4])

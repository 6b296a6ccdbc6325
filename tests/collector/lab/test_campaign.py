import io
from collections import Counter
from dataclasses import replace
from statistics import median
from types import SimpleNamespace

import av
import pytest

from benchmarks.testbed.clips import SILENT
from collector.daemon.ingest import store_measurement
from collector.derive.session import derive_session
from collector.errors import PlanError, ProbeError
from collector.lab.campaign import runner
from collector.lab.campaign.comparison import compare
from collector.lab.campaign.config import read_campaign
from collector.lab.campaign.draws import plan_trials
from collector.lab.campaign.runner import valid_sessions
from collector.lab.contents import choose_content
from collector.lab.ladder import cached_ladder, lab_ladder, parse_rungs
from storage.lab import LabRun, Link
from tests.stored import add, row
from tests.viewing import MODEL, exchange, har, recording, started

LINKS = "[[links]]\nkbps = [100, 10000]\nrtt_ms = [10, 100]\njitter_ms = [0, 30]\n"
TWO = 'players = ["hls.js", "shaka"]\n'


def plan(folder, text, *, paired=False):
    (folder / "c.toml").write_text(text)
    return plan_trials(read_campaign(folder / "c.toml"), folder, "packets", paired=paired)


def result(trial, **fields):
    return row(probe="lab", lab_campaign=trial.run.campaign, lab_trial=trial.run.trial, **fields)


def test_draws_follow_the_seed_and_the_ranges_and_more_can_be_added(tmp_path):
    rest = f'{TWO}contents = ["calm", "busy"]\n{LINKS}[[links]]\npreset = "dsl"\nweight = 0.25'
    few, many, other = (
        plan(tmp_path, f"{start}\n{rest}") for start in ("draws = 5", "draws = 400", "draws = 5\nseed = 1")
    )
    assert few == many[:5] != other
    assert set(Counter((trial.player, trial.run.content) for trial in many).values()) == {100}
    rates = [trial.run.link.steps[0][1] for trial in many if trial.run.link.name == "custom"]
    assert (300 < len(rates) < 340, 800 < median(rates) < 1250) == (True, True)
    assert 100 <= min(rates) < max(rates) <= 10_000


def test_a_campaign_resumes_but_never_mixes_with_another_of_its_name(store, tmp_path):
    trials = plan(tmp_path, f"draws = 4\n{LINKS}")
    add(store, *(result(trials[n], status=status) for n, status in enumerate(("ok", "failed", "invalid"))))
    add(store, replace(result(trials[3]), probe="sample", origin="sample"))
    assert valid_sessions(store, trials).keys() == {trial.run.trial for trial in trials[:2]}
    assert len(valid_sessions(store, plan(tmp_path, f"draws = 1\nseconds = 32\n{LINKS}"))) == 1
    with pytest.raises(PlanError, match="other conditions"):
        valid_sessions(store, plan(tmp_path, f"draws = 4\nseconds = 40\n{LINKS}"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"draws = 1\n{LINKS}loss = 1", "the nearest is links.loss_pct"),
        (f"draws = 1\n{LINKS}loss_pct = [3, 1]", "a range such as"),
        (f"draws = 1\n{LINKS}loss_pct = [0, 90]", "loss_pct must be from"),
        (f'draws = 1\n{LINKS}[[links]]\nweight = 1e-9\npreset = "4g"', r"links\[2\]: the preset is one of"),
        (f'draws = 1\nplayers = "dashjs:hls"\n{LINKS}', "cannot play"),
        (f'draws = 1\ncontents = "c.toml"\n{LINKS}', "as a video"),
        (f'draws = 1\nladders.a = ["426x240@100", "640x360@400"]\n{LINKS}', "one shape"),
        (f'draws = 1\nplayers = ["hlsjs", "hls.js"]\n{LINKS}', "one player twice"),
        ("draws = 1\n[[links]]\nkbps = 900\nrtt_ms = 20\njitter_ms = 50", "at most 40%"),
        (f"draws = 1\n{LINKS}trace_start_s = 5", "needs a trace"),
        (f'draws = 1\nseconds = 900\ncontents = "{SILENT.file}"\n{LINKS}', "less than the 900 seconds"),
        (f"draws = 100000\nrepeats = 2\n{LINKS}", "at most 100,000"),
    ],
)
def test_a_wrong_campaign_is_refused_before_anything_runs(tmp_path, text, words):
    with pytest.raises(PlanError, match=words):
        plan(tmp_path, text)


def test_pairing_finds_a_difference_that_the_links_would_hide(tmp_path):
    trials = plan(tmp_path, f"draws = 8\nrepeats = 2\n{TWO}{LINKS}", paired=True)
    assert len({(trial.run.draw, trial.run.link) for trial in trials}) == 8
    assert len({trial.player for trial in trials[::2]}) == 2  # who goes first varies

    def verdict(gain, failing=()):
        found = {}
        for trial in trials:
            mos = (
                1.5 + trial.run.draw / 3 + (trial.player == "shaka") * (gain + 0.05 * (-1) ** trial.run.draw)
            )
            fails = trial.player == "shaka" and trial.run.draw in failing
            found[trial.run.trial] = result(trial, status="failed") if fails else result(trial, mos=mos)
        return compare(trials, found, "mos").pairs[0]

    mos = verdict(0.2).differences["mos"]
    assert (mos.value, mos.high, mos.sessions) == pytest.approx((-0.2, -0.2 + 2.365 * 0.05 / 7**0.5, 8))
    assert [verdict(gain).better for gain in (0.2, 0, -0.2)] == ["shaka", None, "hls.js"]
    assert verdict(0.2, failing=[0]).verdict == "shaka scores higher, but fails more often"
    assert verdict(0.2, failing=range(4)).verdict.startswith("unknown")


def test_ladders_are_ranked_by_the_extended_score_unless_it_is_not_comparable(tmp_path):
    ladders = 'ladders.avc = "640x360@400:h264"\nladders.av1 = "640x360@400:av1"'
    trials = plan(tmp_path, f"draws = 6\n{ladders}\n{LINKS}", paired=True)

    def verdict(score="extended_mos", **changes):
        found = {}
        for trial in trials:
            gain = 0.3 + trial.run.draw / 100
            av1 = {"mos": 3 - gain, "extended_mos": 3 + gain} | changes
            fields = {"mos": 3, "extended_mos": 3, "extended_mos_basis": "qp"}
            found[trial.run.trial] = result(trial, **fields | (av1 if trial.run.ladder == "av1" else {}))
        return compare(trials, found, score).pairs[0].verdict

    assert (verdict(), verdict("mos")) == ("av1 is better", "avc is better")
    assert "`qoelab relabel` adds it" in verdict(extended_mos=None)
    assert "several models" in verdict(extended_mos_model="another")
    assert (
        verdict(extended_mos_basis="metadata")
        == "av1 scores higher, but the QP of only one of the two is known"
    )


def test_a_player_that_fails_on_hard_links_does_not_get_the_better_mean(tmp_path):
    trials = plan(tmp_path, f'draws = 8\nplayers = ["dashjs", "hlsjs", "shaka"]\n{LINKS}', paired=True)
    scores = {"dashjs": [None] * 3 + [4.0] * 5, "hlsjs": [1.5] * 3 + [4.2] * 5, "shaka": [None] * 8}
    found = {}
    for trial in trials:
        mos = scores[trial.player][trial.run.draw]
        found[trial.run.trial] = result(trial, mos=mos, extended_mos=mos, status="ok" if mos else "failed")
    compared = compare(trials, found)
    assert [variant.means["mos"].value for variant in compared.variants] == pytest.approx([4.0, 4.2, None])
    assert compared.pairs[2].verdict.endswith("shaka has no MOS in 8 of 8")


def test_a_run_takes_up_a_comparisons_sessions_but_not_those_of_another_cut(store, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(SILENT.file.read_bytes())
    text = f'draws = 2\nseconds = 3\ncontents = "clip.mp4"\nladders.a = "320x240@200"\n{TWO}{LINKS}'
    add(store, *map(result, plan(tmp_path, text, paired=True)))
    assert len(valid_sessions(store, plan(tmp_path, text))) == 2
    (tmp_path / "clip.mp4").write_bytes(SILENT.file.read_bytes() + bytes(8))
    with pytest.raises(PlanError, match="other conditions"):
        valid_sessions(store, plan(tmp_path, text))


def test_trials_that_are_always_invalid_do_not_block_the_rest(store, tmp_path, monkeypatch):
    trials = plan(tmp_path, f"draws = 3\n{TWO}{LINKS}", paired=True)

    def run_workers(queue, *_):
        while queue:
            trial = queue.popleft()
            session = result(trial, status="ok" if trial.run.draw else "invalid")
            yield trial, SimpleNamespace(recording=session)

    monkeypatch.setattr(runner, "_run_workers", run_workers)
    monkeypatch.setattr(
        runner, store_measurement.__name__, lambda store, session, model: add(store, session)[0]
    )
    with pytest.raises(ProbeError, match="6 sessions in a row"):
        list(runner.run_trials(store, trials, MODEL))
    assert [step.done for step in runner.run_trials(store, trials, MODEL)] == [1, 2, 3] + [4] * 7


def test_a_users_video_keeps_its_frame_rate_and_is_not_scaled_up():
    ladder = lab_ladder(parse_rungs(["1280x960@900", "320x240@200"]), choose_content(str(SILENT.file)), 5)
    folder = cached_ladder(replace(ladder, seconds=2))
    with av.open(
        io.BytesIO(b"".join((folder / name).read_bytes() for name in ("init-0.mp4", "segment-0-1.m4s")))
    ) as container:
        [stream] = container.streams.video
        assert [(frame.width, frame.height) for frame in container.decode(stream)] == [(320, 240)] * 50
    assert len(ladder.rungs) == 1


@pytest.mark.parametrize(
    ("codec", "declared", "rates"),
    [
        ("h264", "avc1", ("qp20", "qp40")),
        ("h265", "hvc1", ("qp20", "qp40")),
        ("vp9", "vp09", ("qp60", "qp200")),
        ("av1", "av01", ("qp60", "qp200")),
        ("vp9", "vp09", ("300", "60")),
        ("av1", "av01", ("300", "60")),
    ],
)
def test_a_rung_chooses_its_codec_and_its_rate_or_qp(codec, declared, rates):
    rungs = parse_rungs([f"128x96@{rate}:{codec}" for rate in rates])
    folder = cached_ladder(replace(lab_ladder(rungs, choose_content(str(SILENT.file)), 2), seconds=2))
    coarse, fine = ((folder / f"segment-{number}-1.m4s").stat().st_size for number in (0, 1))
    assert fine > 1.5 * coarse
    assert (folder / "master.m3u8").read_text().count(f'CODECS="{declared}.') == 2


@pytest.mark.parametrize(
    ("rungs", "message"),
    [
        (["640x360@400:mpeg2"], "must be one of h264, h265, vp9, av1"),
        (["640x360@qp140"], "from 1 to 51 for h264"),
        (["640x360@qp"], "a rung is written as"),
        (["640x360@400:av1", "1280x720@900"], "the same codec"),
        (["640x360@400:h264", "1280x720@qp30"], "all or none a fixed QP"),
    ],
)
def test_a_wrong_rung_is_named(rungs, message):
    with pytest.raises(PlanError, match=message):
        parse_rungs(rungs)


def test_the_true_capacity_stands_beside_what_came_each_second():
    run = LabRun(
        link=Link(steps=((2, 4000), (60, 1000)), loss_pct=1),
        shaping="packets",
        content="c",
        ladder="l",
        link_start_s=0.5,
    )
    log = har(
        exchange("https://cdn.example/1.m4s", 0.75, 2.5, 5_000_000, arrivals=[(0.9, 10**6), (2.4, 4 * 10**6)])
    )
    session = derive_session(recording(started(1.5).play(5), har=log, lab=run), MODEL)
    found = [(rate.media_bytes, rate.busy_s, rate.lab_kbps) for rate in session.rates[:4]]
    assert found == [(10**6, 0.25, 4000), (0, 1, 4000), (4 * 10**6, 0.5, 2500), (0, 0, 1000)]
    assert (session.lab_kbps, session.lab_min_kbps, session.lab_loss_pct) == pytest.approx(
        (2000, 1000, 1), rel=0.01
    )

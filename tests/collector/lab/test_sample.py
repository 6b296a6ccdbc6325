import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from collector.lab.campaign.config import read_campaign
from collector.lab.campaign.draws import plan_trials
from collector.lab.campaign.tally import tally
from collector.lab.sample import CAMPAIGN, SESSIONS
from qoelab import read_sessions
from qoelab.cli import app
from scoring.label import rescore
from storage.export.restore import read_lines
from tests.shared_data import shared_path
from tests.stored import add, measured, row
from tests.viewing import MODEL


@pytest.fixture(scope="module")
def valid():
    return [line.session for line in read_lines(SESSIONS) if line.session.status != "invalid"]


def run(*arguments, **environment):
    return json.loads(CliRunner().invoke(app, [*arguments, "--json"], env=environment).stdout)


def test_it_is_what_its_campaign_draws_and_what_its_card_says(valid):
    planned = [
        trial.run.trial for trial in plan_trials(read_campaign(CAMPAIGN), Path(), "packets", paired=False)
    ]
    assert sorted(session.lab_trial for session in valid) == sorted(planned)
    counts = tally(valid, len(planned))
    card = (Path(__file__).parents[3] / "docs/sample.md").read_text()
    assert f"{len(valid)} valid sessions" in card
    assert re.search(r"\| sessions \| (.*) \|", card)[1] == " | ".join(map(str, counts["classes"].values()))
    assert SESSIONS.stat().st_size < 5_000_000


def test_its_labels_are_the_stand_ins(valid):
    scored = [session for session in valid if session.status == "ok"]
    assert [rescore(session, MODEL).mos for session in scored] == pytest.approx(
        [s.mos for s in scored], abs=1e-9
    )
    assert all(session.pings and session.rates and session.watched_s >= 30 for session in scored)


@pytest.mark.slow
def test_it_stays_apart_from_the_users_own_sessions_unless_asked_for(store, address, valid):
    def counted(*filters):
        return sum(group["sessions"] for group in run("summary", "--db", address, *filters))

    assert run("import", "--sample", "--db", address)["added"] == len(valid) == counted()
    add(store, row(mos=4.0))
    assert (counted(), len(read_sessions(address)), len(run("sessions", "--db", address))) == (1, 1, 1)
    assert counted("--probe", "sample") == len(valid) == counted("--probe", "sample", "--probe", "p1") - 1


def test_relabel_scores_a_session_that_has_no_recording_again(store, address):
    session, _ = measured()
    _, failed = add(store, session, row(status="failed"))
    result = run("relabel", "--db", address, QOELAB_P1203_FOREST=str(shared_path("p1203", "forest")))
    again = store.session(session.id)
    assert (result["changed"], again.mos_model, again.mos_scope) == (
        2,
        result["mos_model"],
        session.mos_scope,
    )
    assert store.session(failed.id).unknown["extended_mos"] == "the session has no MOS"
    assert again.mos_model != session.mos_model
    assert again.mos == pytest.approx(session.mos, abs=0.3)

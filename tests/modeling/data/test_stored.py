import random

import pytest
from typer.testing import CliRunner

from collector.lab.sample import SESSIONS
from modeling.data.stored import from_sessions, from_store
from modeling.data.table import DatasetOptions
from qoelab.cli import app
from storage.errors import InputError
from storage.export.restore import read_lines
from tests.stored import add, row


def test_a_missing_store_is_not_made(tmp_path):
    with pytest.raises(InputError, match=r"0 sessions; it takes 50\. `qoelab import --sample`"):
        from_store(str(tmp_path / "none.db"), DatasetOptions())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_sample_is_learned_from_alone_or_when_asked_for_and_never_its_truth(store, address):
    CliRunner().invoke(app, ["import", "--sample", "--db", address])
    data = from_store(address, DatasetOptions())
    assert len(data.mos) == sum(line.session.status == "ok" for line in read_lines(SESSIONS))
    assert (set(data.groups), len(data.network)) == ({"session", "content", "time"}, 4)
    assert data.all_features.filter(regex="^lab_|mos|quality|capacity").columns.empty
    assert data.factors["quality"].between(0, 1).all()
    assert data.factors["quality"].corr(data.features["video_bitrate_kbps"], method="spearman") > 0.8

    add(store, row(mos=4.0), row(mos=3.0), row(status="failed"))
    with pytest.raises(InputError, match=r"has 2 measured sessions.*`probe=.sample.`"):
        from_store(address, DatasetOptions())
    assert from_store(address, DatasetOptions(), ["sample"]).digest() == data.digest()


def diagnosed_session(minute, draw):
    """Returns a session in which the scores, the causes and the diagnostics all vary."""
    texts = [
        "cause",
        "cause_evidence",
        "cause_host",
        "startup_cause",
        "startup_cause_evidence",
        "quality_cause",
    ]
    texts += ["quality_cause_evidence", "cache_status", "extended_mos_model", "extended_mos_basis"]
    numbers = [
        "mos",
        "extended_mos",
        "video_qp",
        "cache_hit_pct",
        "live_latency_s",
        "black_s",
        "still_s",
        "rtt_ms",
    ]
    return row(
        minute,
        **{name: draw.choice(["one", "two", None]) for name in texts},
        **{name: draw.uniform(1, 5) for name in numbers},
        error_count=draw.randrange(3),
        is_live=draw.choice([True, False, None]),
    )


@pytest.mark.parametrize("label", ["mos", "extended_mos"])
def test_neither_score_nor_a_cause_or_diagnostic_is_a_feature(label):
    draw = random.Random(6)
    measured = [diagnosed_session(minute, draw) for minute in range(60)]
    data = from_sessions(measured, "sessions", DatasetOptions(label))
    assert data.mos.tolist() == [getattr(session, label) for session in measured]
    assert list(data.all_features) == ["rtt_ms"]
    assert any("several scoring models" in note for note in data.notes) == (label == "extended_mos")

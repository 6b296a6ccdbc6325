import pytest
from typer.testing import CliRunner

from collector.lab.sample import SESSIONS
from modeling.data.stored import from_store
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

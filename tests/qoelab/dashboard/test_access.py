import pytest
from typer.testing import CliRunner

from qoelab.cli import app

TOKEN = "0123456789abcdef"
PATHS = ("/", "/metrics", "/static/style.css", "/openapi.json")


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((own, 200) for own in ("127.0.0.1", "LOCALHOST:1", "[::1]:8203")),
        *((other, 400) for other in ("example.com", "localhost.example.com", "127.0.0.1.example.com:80", "")),
    ],
)
def test_without_a_token_only_loopbacks_names_are_answered(visit, tmp_path, host, status):
    client = visit(tmp_path / "none.db")
    assert {client.get(path, headers={"Host": host}).status_code for path in PATHS} == {status}


def test_with_a_token_every_path_needs_it(visit, tmp_path):
    client = visit(tmp_path / "none.db", TOKEN)

    def statuses(**options):
        return {client.get(path, **options).status_code for path in PATHS}

    wrong = ("", "Bearer", f"Bearer {TOKEN}0", TOKEN, "Basic %%%a", f"Digest {TOKEN}")
    assert [statuses(headers={"Authorization": each}) for each in wrong] == [{401}] * len(wrong)
    assert statuses(headers={"Authorization": f"Bearer {TOKEN}", "Host": "noc.example"}) == {200}
    assert statuses(auth=("anyone", TOKEN)) == {200}


@pytest.mark.parametrize("options", [("--host", "0.0.0.0"), ("--host", ""), ("--token", "short")])
def test_it_does_not_start_open_to_others(options, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listened"))
    result = CliRunner().invoke(app, ["serve", *options])
    assert (result.exit_code, "token" in result.stderr) == (2, True)


def test_it_makes_no_store_and_takes_no_writes(visit, tmp_path):
    client = visit(tmp_path / "none.db")
    assert "qoelab import --sample" in client.get("/").text
    assert {client.request(verb, "/api/sessions").status_code for verb in ("POST", "PUT", "DELETE")} == {405}
    assert list(tmp_path.iterdir()) == []

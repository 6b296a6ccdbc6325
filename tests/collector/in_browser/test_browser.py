"""Starting the browser: its version, its driver, and what it tells a server of itself."""

import json
import subprocess
import sys

import pytest

from benchmarks.testbed.run import QOELAB
from benchmarks.testbed.site import reply, site
from collector.doctor import check_machine
from collector.recorder.browser import chromium
from collector.recorder.browser.auto_attach import AutoAttacher
from collector.recorder.browser.chromium import BrowserOptions, launch
from collector.recorder.browser.workspace import Workspace
from collector.recorder.job import Job
from collector.recorder.plan import make_plan
from collector.recorder.recipes.recipe import choose_recipe
from collector.recorder.record import record
from collector.recorder.visit.conditions import user_agent_override

# Answers as a chromedriver does when the browser has another major version.
OTHER_DRIVER = """
import json
from http.server import BaseHTTPRequestHandler, HTTPServer

class Refusal(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        message = "session not created: This version of ChromeDriver only supports Chrome version 114"
        self.send_response(500)
        self.end_headers()
        self.wfile.write(json.dumps({"value": {"error": "session not created", "message": message}}).encode())

server = HTTPServer(("127.0.0.1", 0), Refusal)
print(f"ChromeDriver was started successfully on port {server.server_port}.", flush=True)
server.serve_forever()
"""


@pytest.fixture
def other_driver(tmp_path_factory, monkeypatch):
    program = tmp_path_factory.mktemp("driver") / "chromedriver"
    program.write_text(f"#!{sys.executable}{OTHER_DRIVER}")
    program.chmod(0o755)
    monkeypatch.setenv("QOELAB_CHROMEDRIVER", str(program))


@pytest.mark.alone
@pytest.mark.usefixtures("other_driver")
def test_a_driver_of_another_version_does_not_spoil_a_video_that_needs_no_click(probe, served):
    session = probe.measure(f"{served.url}/master.m3u8")
    assert (session["status"], probe.recording.driver) == ("ok", None)


@pytest.mark.usefixtures("other_driver")
def test_doctor_names_a_driver_of_another_version(tmp_path):
    done = subprocess.run([QOELAB, "doctor", "--json"], cwd=tmp_path, capture_output=True, check=True)
    [driver] = [finding for finding in json.loads(done.stdout) if finding["check"] == "driver"]
    assert driver["state"] == "limited"
    assert driver["detail"].endswith("only supports Chrome version 114")


def test_a_browser_that_is_too_old_is_named_by_measure_and_by_doctor(tmp_path, monkeypatch):
    monkeypatch.setattr(chromium, "MIN_VERSION", 9999)
    with site() as served:
        fault = record(Job(make_plan(served.url), choose_recipe(served.url))).fault
        assert served.hits == []
    finding = check_machine(str(tmp_path / "qoelab.db"))[0]
    assert (fault.status, finding.state, finding.detail) == ("invalid", "broken", fault.reason)
    assert "needs version 9999 or later" in fault.reason


def test_a_phone_sends_a_phones_client_hints_and_the_referer_that_it_is_given():
    with site() as served, Workspace() as workspace, launch(workspace, BrowserOptions()) as browser:
        served.routes["/"] = reply(200, Content_Type="text/html")
        tab = AutoAttacher(browser.devtools, lambda session_id, target_type: None).tab_session_id
        override = user_agent_override(make_plan(served.url, device="mobile"), browser)
        browser.devtools.call("Network.setUserAgentOverride", tab, **override)
        browser.open(served.url, tab, referer="http://blog.localhost/post")
        for _ in range(600):
            if browser.devtools.pump_until(lambda: bool(served.hits), 0.1):
                break
    headers = {name.lower(): value for name, value in served.hits[0].headers.items()}
    assert (headers["sec-ch-ua-mobile"], headers["sec-ch-ua-platform"]) == ("?1", '"Android"')
    assert f'v="{browser.major_version}"' in headers["sec-ch-ua"]
    assert f"Chrome/{browser.major_version}.0.0.0 Mobile" in headers["user-agent"]
    assert headers["referer"] == "http://blog.localhost/post"

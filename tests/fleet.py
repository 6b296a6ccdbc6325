"""Builds configs, heartbeats and alerts for tests, and runs a webhook that keeps what it gets."""

import contextlib
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue

from collector.daemon.config.loading import load_config
from storage.fleet.records import Alert, Heartbeat
from tests.stored import NOON

TARGET = '[[targets]]\nname = "news"\nurl = "https://example.com/watch/1"\n'


def config(folder, text):
    (folder / "qoelab.toml").write_text(text, encoding="utf-8")
    return load_config(folder / "qoelab.toml")


def heartbeat(**fields):
    usual = {"probe": "p1", "tags": {"isp": "A"}, "host": "h", "version": "1", "run_id": "r", "every_s": 30.0}
    return Heartbeat(started_at=NOON, seen_at=NOON, **usual | fields)


def alert(**fields):
    usual = {"rule": "low", "kind": "low_mos", "probe": "p1", "target": "news", "summary": "MOS 2"}
    usual["raised_by"] = "p1"
    return Alert(id=uuid.uuid4().hex, fired_at=NOON, cause="loss", evidence="9% lost", **usual | fields)


@contextlib.contextmanager
def webhook():
    """Runs a webhook on loopback. It answers with its `status`, and puts what it accepts into `taken`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200:
                server.taken.put(body | {"authorization": self.headers["Authorization"]})
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def do_GET(self):
            self.send_response(200)
            self.end_headers()

        def log_message(self, *line):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.taken = 200, Queue()
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/T0PS3CR3Txyz"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()

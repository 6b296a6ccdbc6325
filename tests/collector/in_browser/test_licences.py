"""Requests for DRM licences get their role, however they end."""

import pytest

from benchmarks.testbed.drm import KEY, KEY_ID, LicenceServer, in_base64url, protected_site
from collector.derive.network.downloads import read_requests

pytestmark = pytest.mark.slow


def requests_for(role, recording):
    return [request for request in read_requests(recording.har) if request.role == role]


def test_a_late_licence_is_recorded_with_its_wait_and_without_its_secrets(probe):
    server = LicenceServer(delay_s=0.5)
    with protected_site(server) as served:
        session = probe.measure(f"{served.url}/shaka")
    [licence] = requests_for("licence", probe.recording)
    assert (session["status"], licence.url, licence.wait_ms >= 500) == ("ok", server.url, True)
    for secret in (in_base64url(KEY_ID), in_base64url(KEY), "alice"):
        assert secret not in repr(probe.recording)
    assert "DRM" in session["unknown"]["black_s"]


def test_a_refused_licence_is_the_services_fault(probe):
    server = LicenceServer(status=403)
    with protected_site(server) as served:
        session = probe.measure(f"{served.url}/shaka", "--timeout", "5")
    assert session["status"] == "failed"
    assert session["failure_reason"] == f"the licence request returned HTTP 403: {server.url}"
    assert len(requests_for("licence", probe.recording)) == len(server.challenges)

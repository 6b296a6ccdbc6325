import socket
from types import SimpleNamespace

import urllib3
from selenium.common.exceptions import WebDriverException

from collector.recorder.browser.webdriver import Driver


def is_dead_after(get):
    driver = Driver(SimpleNamespace(get=get))
    driver.open("about:blank")
    driver._thread.join()
    return driver.dead


def test_a_driver_that_refuses_connections_is_dead():
    with socket.socket() as not_listening, urllib3.PoolManager() as pool:
        not_listening.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{not_listening.getsockname()[1]}/session"
        assert is_dead_after(lambda url: pool.request("POST", address))


def test_a_driver_that_reports_a_refused_page_is_alive():
    def get(url):
        raise WebDriverException("the page refused the connection")

    assert not is_dead_after(get)

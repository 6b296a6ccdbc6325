from dataclasses import replace

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from benchmarks.testbed.daemon import run_daemon
from benchmarks.testbed.dashboard import open_browser, serve_dashboard, show
from benchmarks.testbed.site import reply, site
from storage.fleet.alerts import fire
from storage.store import Store
from tests.fleet import alert
from tests.stored import add, measured, row

LINK = '<a href="//x">y</a>'
MARKUP = f"'\"></script><img id=mine src=x onerror=alert(1)>{LINK}{{{{7*7}}}}"
FOREIGN = "return document.querySelectorAll('#mine, svg a, a[href^=\"//\"], a[href^=javascript]').length"
TOO_WIDE = "return document.documentElement.scrollWidth > innerWidth"


@pytest.fixture(scope="module")
def browser():
    with open_browser() as running:
        yield running


def click(browser, link):
    """Clicks an element, or the first that a selector finds, and waits for the next page."""
    before = browser.current_url
    (browser.find_element(By.CSS_SELECTOR, link) if isinstance(link, str) else link).click()
    WebDriverWait(browser, 60).until(lambda _: browser.current_url != before)


def test_the_pages_draw_at_a_phones_width_and_outside_text_stays_text(browser, tmp_path):
    session, recording = measured()
    words = {
        "title": MARKUP,
        "url": "javascript:alert(1)",
        "target": LINK,
        "media_host": LINK,
        "probe": MARKUP,
    }
    with Store(tmp_path / "q.db", create=True) as store:
        store.save(replace(session, **words, tags={"isp": LINK}, mos_scope=(MARKUP,)), recording)
        [failed] = add(store, row(since=session.started_at, status="failed", failure_reason=MARKUP))
        fire(store, replace(alert(summary=MARKUP, target=MARKUP), evidence=MARKUP))
    pages = {
        "/": MARKUP,
        "/sessions": LINK,
        f"/sessions/{session.id}": MARKUP,
        f"/sessions/{failed.id}": MARKUP,
        "/report": LINK,
        "/compare?by=tag:isp": LINK,
    }
    with serve_dashboard(str(tmp_path / "q.db")) as url:
        for path, text in pages.items():
            show(browser, url + path, 360)
            assert text in browser.execute_script("return document.body.textContent"), path
            assert (browser.execute_script(FOREIGN), browser.execute_script(TOO_WIDE)) == (0, False), path
        browser.find_element(By.TAG_NAME, "summary").click()
        browser.find_element(By.NAME, "target").send_keys("news\n")
        WebDriverWait(browser, 60).until(lambda _: "target=news" in browser.current_url)
        assert "by=tag%3Aisp" in browser.current_url
        assert browser.get_log("browser") == []


@pytest.mark.slow
def test_a_daemons_failed_session_leads_to_its_failing_request(browser, tmp_path):
    address, config = str(tmp_path / "q.db"), tmp_path / "qoelab.toml"
    with site() as served:
        served.routes["/gone.mp4"] = reply(503)
        config.write_text(f'[[targets]]\nname = "news"\nurl = "{served.url}/gone.mp4"\nevery = "1h"\n')
        with run_daemon(config, address) as daemon:
            daemon.next("session_stored", status="failed")
    with serve_dashboard(address) as url:
        show(browser, url, 1200)
        for link in ("a.tile[href*=failed]", ".sessions a"):
            click(browser, link)
        errors = browser.find_element(By.ID, "errors").text
        assert "returned HTTP 503" in errors
        assert f"{served.url}/gone.mp4" in errors


@pytest.mark.slow
def test_a_click_or_a_drag_on_the_chart_lists_that_stretch(browser, fleet):
    with serve_dashboard(str(fleet)) as url:
        show(browser, f"{url}/?tag=isp=B", 1200)
        dip = min(
            browser.find_elements(By.CSS_SELECTOR, ".score .dot.colour-1"), key=lambda dot: -dot.rect["y"]
        )
        click(browser, dip)
        assert {each.text for each in browser.find_elements(By.CSS_SELECTOR, "td.name")} == {"t9\nprobe-B"}
        assert browser.find_element(By.CSS_SELECTOR, "td.score").text == "1.40"

        show(browser, f"{url}/?tag=isp=B", 1200)
        band = browser.find_element(By.CSS_SELECTOR, ".share .incident")
        reach_px = round(band.rect["width"] / 2) + 8
        drag = ActionChains(browser, 0).move_to_element_with_offset(band, -reach_px, 0).click_and_hold()
        drag.move_by_offset(reach_px, 0).move_by_offset(reach_px, 0).release().perform()
        WebDriverWait(browser, 60).until(lambda _: "/sessions" in browser.current_url)
        scores = [each.text for each in browser.find_elements(By.CSS_SELECTOR, "td.score")]
        assert scores.count("1.40") == 10
        assert 91 < int(browser.find_element(By.TAG_NAME, "h2").text.split()[0]) < 140

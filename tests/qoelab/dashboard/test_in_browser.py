from dataclasses import replace

from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from benchmarks.testbed.dashboard import open_browser, serve_dashboard, show
from storage.fleet.alerts import fire
from storage.store import Store
from tests.fleet import alert
from tests.stored import add, measured, row

LINK = '<a href="//x">y</a>'
MARKUP = f"'\"></script><img id=mine src=x onerror=alert(1)>{LINK}{{{{7*7}}}}"
FOREIGN = "return document.querySelectorAll('#mine, svg a, a[href^=\"//\"], a[href^=javascript]').length"
TOO_WIDE = "return document.documentElement.scrollWidth > innerWidth"


def test_the_pages_draw_at_a_phones_width_and_outside_text_stays_text(tmp_path):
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
        "/compare?by=tag:isp": LINK,
    }
    with serve_dashboard(str(tmp_path / "q.db")) as url, open_browser() as browser:
        for path, text in pages.items():
            show(browser, url + path, 360)
            assert text in browser.execute_script("return document.body.textContent"), path
            assert (browser.execute_script(FOREIGN), browser.execute_script(TOO_WIDE)) == (0, False), path
        assert LINK in [tick.text for tick in browser.find_elements(By.CSS_SELECTOR, ".ytick")]
        browser.find_element(By.TAG_NAME, "summary").click()
        browser.find_element(By.NAME, "target").send_keys("news\n")
        WebDriverWait(browser, 60).until(lambda _: "target=news" in browser.current_url)
        assert "by=tag%3Aisp" in browser.current_url
        assert browser.get_log("browser") == []

import pytest

from benchmarks.testbed.cases import page
from benchmarks.testbed.clips import HIGH
from benchmarks.testbed.site import reply
from collector.recorder.recipes.recipe import choose_recipe

HOME = "/watch.html?layout=home"


@pytest.mark.alone
def test_the_whole_journey_refuses_consent_searches_picks_plays_and_skips(probe, served):
    session = probe.measure(served.url + HOME, "--search", "Evening news")
    assert [step.name for step in probe.recording.steps] == ["consent", "search", "result", "play", "skip"]
    assert [name for name, _ in served.notes if name in ("accepted", "rejected")] == ["rejected"]
    assert (session["status"], session["ad_count"], session["video_height_px"]) == ("ok", 1, HIGH.height)
    assert session["startup_delay_s"] < session["ad_s"]
    assert "layout=skippable" in session["page_url"]


def test_a_failed_step_names_its_selector_and_the_screenshot_shows_the_page(probe, served, tmp_path):
    (recipe := tmp_path / "mine.toml").write_text(
        '[search]\nurl = "/watch.html?layout=results&q={query}"\nresult = "a.hit"'
    )
    picture = tmp_path / "page.png"
    options = "--search", "a&b", "--recipe", str(recipe), "--timeout", "4", "--screenshot", str(picture)
    session = probe.measure(served.url + HOME, *options)
    assert session["status"] == "invalid"
    assert (
        session["failure_reason"]
        == "the recipe mine found nothing to press for search.result within 4 s: `a.hit`"
    )
    assert any(hit.path.endswith("q=a%26b") for hit in served.hits)
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_a_selector_that_is_not_css_is_named(probe, served, tmp_path):
    (recipe := tmp_path / "mine.toml").write_text('play = "//button[1]"')
    session = probe.measure(served.url + page("hlsjs"), "--recipe", str(recipe))
    assert session["failure_reason"] == "the recipe mine has a selector that the browser refuses: //button[1]"


def test_the_browser_accepts_every_shipped_selector(probe, served, tmp_path):
    selectors = []
    for recipe in (choose_recipe(served.url, name) for name in ("aparat", "peertube", "youtube", "generic")):
        selectors += [*recipe.video, *recipe.consent, *recipe.play, *recipe.search.box, *recipe.search.result]
        selectors += [*recipe.ads.showing, *recipe.ads.skip]
    lines = ",\n".join(f"'{selector}'" for selector in selectors)
    (file := tmp_path / "all.toml").write_text(f"consent = [{lines}, ':last']", encoding="utf-8")
    served.routes["/empty"] = reply(200, b"<p>", Content_Type="text/html")
    session = probe.measure(f"{served.url}/empty", "--recipe", str(file))
    assert session["failure_reason"].endswith("refuses: :last")

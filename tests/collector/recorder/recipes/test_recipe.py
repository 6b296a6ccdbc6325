import pytest

from collector.errors import PlanError
from collector.recorder.recipes.recipe import choose_recipe, user_folder

MINE = 'hosts = "tv.example"\nplay = "#go"\n[ads]\nskip = [".next"]\n'


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://www.aparat.com/v/abc", "aparat"),
        ("https://m.YouTube.com/watch?v=1", "youtube"),
        ("https://tube.example/w/abc", "peertube"),
        ("https://notyoutube.com/watch", "generic"),
    ],
)
def test_the_url_picks_the_recipe(url, name):
    assert choose_recipe(url).name == name


@pytest.mark.parametrize("content", [MINE.encode(), b"\xef\xbb\xbf" + MINE.replace("\n", "\r\n").encode()])
def test_a_users_recipe_is_found_by_host_name_and_path_and_backed_up_by_the_generic_one(content):
    user_folder().mkdir(parents=True)
    (file := user_folder() / "mine.toml").write_bytes(content)
    recipe = choose_recipe("https://www.tv.example/w/1")
    assert (
        recipe == choose_recipe("https://a.example", "mine") == choose_recipe("https://a.example", str(file))
    )
    assert recipe.play == ("#go", *choose_recipe("https://a.example").play)
    assert (recipe.ads.skip[0], recipe.search.result) == (".next", ())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('plai = "#go"', "unknown key plai; the nearest is play"),
        ('skip = "#go"', "unknown key skip; the nearest is ads.skip"),
        ("play = 3", "wrong value for play"),
        ('[search]\nurl = "/find"', "wrong value for search.url"),
        ("play = #go", "is not TOML"),
        ("#" * 200_000, "over the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_recipe_names_its_fault(tmp_path, content, message):
    (tmp_path / "r.toml").write_text(content)
    with pytest.raises(PlanError, match=message):
        choose_recipe("https://a.example", str(tmp_path / "r.toml"))

"""Reads recipes, and picks the one for a URL."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from platformdirs import user_config_path
from pydantic import StrictBool, StringConstraints, ValidationError

from collector.errors import PlanError
from collector.recorder.toml_tables import Texts, TomlTable, read_toml
from storage.files.validation import toml_faults

GENERIC = "generic"
MAX_BYTES = 100_000
_SHIPPED = Path(__file__).parent


class Search(TomlTable):
    box: Texts = ()
    url: Annotated[str, StringConstraints(pattern=r"\{query\}")] | None = None
    result: Texts = ()


class AdRules(TomlTable):
    showing: Texts = ()
    skip: Texts = ()
    sources: Texts = ()


class Wall(TomlTable):
    """How a site asks for a login or stops robots."""

    showing: Texts = ()
    empty_replies: StrictBool = False


class Recipe(TomlTable):
    """docs/recipes.md describes the keys."""

    name: str
    hosts: Texts = ()
    paths: Texts = ()
    video: Texts = ()
    consent: Texts = ()
    play: Texts = ()
    search: Search = Search()
    ads: AdRules = AdRules()
    wall: Wall = Wall()
    embed_referer: Annotated[str, StringConstraints(pattern=r"^https?://\S+$")] | None = None

    def referer_for(self, url: str) -> str | None:
        """Returns the page that an embed address is said to stand in, for sites that refuse it alone."""
        return self.embed_referer if "/embed/" in urlsplit(url).path else None

    def fits(self, url: str) -> bool:
        parts = urlsplit(url)
        on_host = any(f".{parts.hostname}".endswith(f".{host.lower()}") for host in self.hosts)
        return on_host or parts.path.startswith(self.paths)


def user_folder() -> Path:
    return user_config_path("qoelab") / "recipes"


def choose_recipe(url: str, choice: str | None = None) -> Recipe:
    """The recipe with that name or path, else the first that fits the URL, else the generic one.

    The user's own come before those that are shipped. The generic selectors back up every recipe's own.
    """
    files = {file.stem: file for file in sorted(user_folder().glob("*.toml"))}
    files |= {file.stem: file for file in sorted(_SHIPPED.glob("*.toml")) if file.stem not in files}
    generic = read_recipe(files[GENERIC])
    if choice is None:
        recipe = next((each for each in map(read_recipe, files.values()) if each.fits(url)), generic)
    elif choice.lower() in files or choice in files:
        recipe = read_recipe(files.get(choice) or files[choice.lower()])
    elif Path(choice).is_file():
        recipe = read_recipe(Path(choice))
    else:
        raise PlanError(f"the recipe {choice!r} is neither a file nor one of {', '.join(files)}")
    return _backed_up(recipe, generic)


def read_recipe(file: Path) -> Recipe:
    try:
        return Recipe.model_validate({"name": file.stem} | read_toml(file, "recipe", MAX_BYTES))
    except ValidationError as error:
        raise PlanError(f"the recipe {file} has {toml_faults(error, Recipe)}") from error


def _backed_up(recipe: Recipe, generic: Recipe) -> Recipe:
    """Not the search's, where a guess could pick the wrong video."""

    def both(own: tuple[str, ...], general: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(own + general))

    ads = AdRules(
        **{key: both(getattr(recipe.ads, key), getattr(generic.ads, key)) for key in AdRules.model_fields}
    )
    changes = {
        "consent": both(recipe.consent, generic.consent),
        "play": both(recipe.play, generic.play),
        "ads": ads,
        "wall": recipe.wall.model_copy(update={"showing": both(recipe.wall.showing, generic.wall.showing)}),
    }
    return recipe.model_copy(update=changes)

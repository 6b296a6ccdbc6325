"""Puts the probe's script together."""

import json
from importlib.resources import files

from collector.recorder.recipes.recipe import Recipe

BINDING = "__qoelabReport"


def document_script(recipe: Recipe | None, title: str | None) -> str:
    recipe = recipe or Recipe(name="")
    selectors = {
        "title": title,
        "video": recipe.video,
        "consent": recipe.consent,
        "search": recipe.search.box,
        "result": recipe.search.result,
        "play": recipe.play,
        "ad": recipe.ads.showing,
        "skip": recipe.ads.skip,
        "ad_sources": recipe.ads.sources,
        "wall": recipe.wall.showing,
    }
    return _script(
        selectors, "channel.js", "appends.js", "controls.js", "walls.js", "picture.js", "elements.js"
    )


def worker_script() -> str:
    return _script(None, "channel.js", "appends.js")


def _script(recipe: object, *names: str) -> str:
    body = "\n".join(files(__package__).joinpath(name).read_text(encoding="utf-8") for name in names)
    return f"((recipe) => {{\n{body}}})({json.dumps(recipe)});"

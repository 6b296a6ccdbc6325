"""Defines the options that the literature commands share."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from qoelab.cli.options.groups import option, with_options

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="A record's id, or its start.")]
CacheOption = Annotated[
    Path | None, typer.Option(help="The folder for the endpoint's replies; by default in your cache.")
]

_term = partial(option, list[str], metavar="WORD", panel="Only records with")
with_search_terms = with_options(
    {
        "parameter": _term("A QoS or QoE parameter, such as stall or mos."),
        "protocol": _term("Such as DASH."),
        "network": _term("Such as wifi or 4g."),
        "device": _term("Such as mobile."),
        "labelling": _term("model-labelled, person-checked, measured or unknown."),
        "text": _term("Words in the id, relationship, description, scenario or source."),
    }
)

# The values of the options below, by name. They are merged with the tables of a file of roles.
EndpointOptions = dict[str, Any]
_endpoint = partial(option, panel="Endpoint")
with_endpoint = with_options(
    {
        "endpoint": _endpoint(str, "Of an OpenAI-compatible API; its key is in QOELAB_LLM_KEY.", "URL"),
        "model": _endpoint(str, "Its name there.", "NAME"),
        "temperature": _endpoint(float, "By default the endpoint's.", "NUMBER"),
        "max_tokens": _endpoint(int, "For one reply; by default 16,000.", "NUMBER"),
    }
)

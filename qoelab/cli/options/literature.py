"""Defines the options that the literature commands share.

A record is one relationship between QoS and QoE. An endpoint is the API of a remote language model.
"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from qoelab.cli.options.groups import option, with_options

IdArgument = Annotated[
    str, typer.Argument(metavar="ID", help="The record's id. A prefix of the id is enough.")
]
CacheOption = Annotated[
    Path | None,
    typer.Option(help="The folder that caches the endpoint's replies. The default is in your cache folder."),
]

_term = partial(option, list[str], metavar="WORD", panel="Which records")
with_search_terms = with_options(
    {
        "parameter": _term("Select records with this QoS or QoE parameter, such as stall or mos."),
        "protocol": _term("Select records for this protocol, such as DASH."),
        "network": _term("Select records for this type of network, such as wifi or 4g."),
        "device": _term("Select records for this type of device, such as mobile."),
        "labelling": _term(
            "Select records labelled in this way: model-labelled, person-checked, measured or unknown."
        ),
        "text": _term(
            "Select records with these words in their id, relationship, description, scenario or source."
        ),
    }
)

# The values of the options below, by name. A --roles file can override them for each role.
EndpointOptions = dict[str, Any]
_endpoint = partial(option, panel="Endpoint")
with_endpoint = with_options(
    {
        "endpoint": _endpoint(
            str, "The URL of an OpenAI-compatible API. Its key is read from $QOELAB_LLM_KEY.", "URL"
        ),
        "model": _endpoint(str, "The name of the language model at the endpoint.", "NAME"),
        "temperature": _endpoint(
            float, "The sampling temperature. The default is the endpoint's own.", "NUMBER"
        ),
        "max_tokens": _endpoint(
            int, "The maximum number of tokens in one reply. The default is 16,000.", "NUMBER"
        ),
    }
)

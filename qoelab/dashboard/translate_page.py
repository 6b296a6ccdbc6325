"""Defines the Translate page, which shows the form of `qoelab.translate` and its answer."""

from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

import qoelab
from qoelab.dashboard import quantities
from qoelab.dashboard.charts import frontier_chart
from qoelab.dashboard.filter_form import FILTER_LABELS
from qoelab.dashboard.forms import WHOLE_FORM, Form
from qoelab.dashboard.links import Links
from qoelab.dashboard.responses import page_response
from qoelab.dashboard.state import State
from qoelab.extras import require
from qoelab.wording.links import frontier_grid
from qoelab.wording.literature import literature_section
from storage.errors import InputError

if TYPE_CHECKING:  # This import needs the modeling extra.
    from modeling.translation.lab import LabModel

_LABELS = {
    "throughput_kbps": "Capacity, kbit/s",
    "rtt_ms": "Idle round trip, ms",
    "loss_pct": "Loss, %",
    "mos": "MOS to reach",
    "device": "Device",
    "profile": "Profile",
    "player": "Player",
    "content": "Content",
}
_QUANTITIES = {
    "throughput_kbps": quantities.KBPS,
    "rtt_ms": quantities.MILLISECONDS,
    "loss_pct": quantities.PERCENT,
    "mos": quantities.MOS,
}

router = APIRouter(include_in_schema=False)


@router.get("/translate")
def translate(request: Request, state: State) -> HTMLResponse:
    """Shows the form and, once it is filled in, the answer. The other pages' filters are only passed on."""
    require("modeling")
    lab = state.lab()
    form = Form(request.query_params.multi_items(), _LABELS, carried=FILTER_LABELS)
    keywords = _keywords(form, lab)
    is_submitted = any(name in request.query_params for name in _LABELS)
    if is_submitted and not (form.text("throughput_kbps") or form.text("mos")):
        form.errors["throughput_kbps"] = "Give a capacity, a MOS to reach, or both."
    answer = None
    if is_submitted and not form.errors:
        with form.checking(WHOLE_FORM):
            answer = qoelab.translate(**keywords, lab=lab)
    has_grid = answer and answer.get("frontier") and answer["solved_for"]
    return page_response(
        "translate",
        Links(request.url.path, form.carried, form.texts),
        HTTPStatus.BAD_REQUEST if form.errors else HTTPStatus.OK,
        form=form,
        profiles=list(lab.profiles),
        players=sorted(set(lab.table["player"])),
        contents=sorted(set(lab.table["content"])),
        is_from_sample=lab.origin.is_sample,
        answer=answer,
        grid=frontier_grid(answer) if answer and has_grid else None,
        chart=frontier_chart(answer) if answer and has_grid else None,
        literature=literature_section(answer) if answer else None,
    )


def _keywords(form: Form, lab: "LabModel") -> dict[str, Any]:
    """Returns the keywords for `qoelab.translate`. Each is checked alone, for its field's message."""
    keywords: dict[str, Any] = {}
    for name in form.texts:
        with form.checking(name):
            if name in _QUANTITIES:
                keywords[name] = _checked(name, _QUANTITIES[name].parse(form.text(name)))
            else:
                lab.viewing(**{name: form.text(name)})
                keywords[name] = form.text(name)
    return keywords


def _checked(name: str, value: float) -> float:
    from modeling.translation.links import check_link_parameter  # It needs the modeling extra.

    if name == "mos":
        if not 1 <= value <= 5:
            raise InputError(f"a MOS lies between 1 and 5, not at {value:g}")
        return value
    try:
        return check_link_parameter(name, value)
    except InputError as error:
        raise InputError(str(error).replace(name, "this")) from None

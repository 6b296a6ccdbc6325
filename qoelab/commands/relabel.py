"""`qoelab relabel`: derives and scores stored recordings again."""

from typing import Annotated

import typer

from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import FAILED, err, out, print_json


def relabel(
    session_ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Only these sessions; by default all.")
    ] = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Derive and score stored recordings again, with today's code and P.1203 trees."""
    from collector import archive
    from qoelab.mistakes import reported
    from qoelab.views.progress import progress_bar
    from scoring.p1203 import load_model
    from storage.store import Store

    done = changed = 0
    largest = 0.0
    errors = {}
    with reported(), Store(db) as store:
        model = load_model()
        archive.drain_spool(store, model)
        ids = [store.session(prefix).id for prefix in session_ids] if session_ids else store.ids()
        with progress_bar("Relabelling") as update:
            for result in archive.relabel(store, ids, model):
                if result.after is None:
                    errors[result.before.id] = result.error
                    continue
                done += 1
                changed += result.after != result.before
                if result.before.mos and result.after.mos:
                    largest = max(largest, abs(result.after.mos - result.before.mos))
                update(done / len(ids), f"{done} of {len(ids)}")
    for session_id, error in errors.items():
        err.print(f"qoelab: session {session_id} is left as it was: {error}", soft_wrap=True)
    if json:
        counts = {"relabelled": done, "changed": changed, "largest_mos_change": largest}
        print_json(counts | {"mos_model": model.name, "errors": errors})
    else:
        out.print(
            f"Relabelled {done} with {model.name}: {changed} changed, the MOS by at most {largest:.3f}."
        )
    if errors:
        raise typer.Exit(FAILED)

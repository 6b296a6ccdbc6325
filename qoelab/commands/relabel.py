"""`qoelab relabel`: cleans, derives and scores stored recordings again."""

from typing import Annotated

import typer

from qoelab.options import DEFAULT_STORE, JsonOption, SecretOption, StoreOption
from qoelab.terminal import FAILED, err, plain, print_json, say


def relabel(
    session_ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Only these sessions; by default all.")
    ] = None,
    secret: SecretOption = None,
    replace_exact: Annotated[
        bool, typer.Option("--replace-exact", help="Let the stand-in replace scores from P.1203's trees.")
    ] = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Clean, derive and score stored recordings again, with today's code and P.1203 trees."""
    from collector import relabel as relabelling
    from collector.daemon.archive import drain_spool
    from qoelab.error_handling import reported
    from qoelab.views.progress import progress_bar
    from scoring.p1203 import load_model
    from storage.deletion import compact
    from storage.store import Store

    done = changed = cleaned = kept_exact = 0
    largest = 0.0
    errors = {}
    secrets = secret or []
    with reported(), Store(db) as store:
        model = load_model()
        drain_spool(store, model)
        ids = [store.full_id(prefix) for prefix in session_ids] if session_ids else store.ids()
        results = relabelling.relabel(store, ids, model, secrets=secrets, replace_exact=replace_exact)
        with progress_bar("Relabelling") as update:
            for number, result in enumerate(results, start=1):
                update(number / len(ids), f"{number} of {len(ids)}")
                cleaned += result.cleaned
                if result.after is None:
                    errors[result.id] = result.error
                elif result.kept_exact:
                    kept_exact += 1
                else:
                    done += 1
                    changed += result.after != result.before
                    if result.before and result.before.mos and result.after.mos:
                        largest = max(largest, abs(result.after.mos - result.before.mos))
        if relabelling.clean_alerts(store, secrets) or cleaned:
            compact(store)
    for session_id, error in errors.items():
        err.print(plain(f"qoelab: session {session_id} could not be relabelled: {error}"), soft_wrap=True)
    if json:
        counts = {"relabelled": done, "changed": changed, "cleaned": cleaned, "kept_exact": kept_exact}
        print_json(counts | {"largest_mos_change": largest, "mos_model": model.name, "errors": errors})
    else:
        say(f"Relabelled {done} with {model.name}: {changed} changed, the MOS by at most {largest:.3f}.")
        if cleaned:
            say(f"Cleaned {cleaned} of secrets, or of requests' details that measuring does not need.")
        if kept_exact:
            say(
                f"Left {kept_exact} with their exact scores, because P.1203's trees are not at hand. "
                "Set QOELAB_P1203_FOREST, or give --replace-exact to score them with the stand-in."
            )
    if errors:
        raise typer.Exit(FAILED)

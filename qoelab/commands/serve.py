"""`qoelab serve`: the dashboard, the JSON API and /metrics."""

from typing import Annotated

import typer

from qoelab.options import DEFAULT_STORE, StoreOption
from qoelab.terminal import FAILED, err, fail, plain


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 8203,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="QOELAB_TOKEN", help="What visitors must give. Prefer the variable.")
    ] = None,
    db: StoreOption = DEFAULT_STORE,
) -> None:
    """Serve a read-only dashboard of the store, with a JSON API and Prometheus metrics."""
    import socket

    from qoelab.dashboard.access import check_exposure
    from qoelab.dashboard.app import make_app
    from qoelab.dashboard.backing import Backing
    from qoelab.dashboard.server import run
    from qoelab.error_handling import reported

    with reported():
        check_exposure(host, token)
        with Backing(db) as backing:
            try:
                family = socket.AF_INET6 if ":" in host else socket.AF_INET
                listener = socket.create_server((host, port), family=family)
            except OSError as error:
                fail(
                    f"cannot listen on {host}, port {port}: {error.strerror}; --port chooses another", FAILED
                )
            name = f"[{host}]" if ":" in host else host
            where = f"http://{name}:{listener.getsockname()[1]}"
            err.print(plain(f"Serving {backing.name} at {where}; Ctrl-C stops it."), soft_wrap=True)
            run(make_app(backing, token or None), listener)

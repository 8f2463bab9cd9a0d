"""`jumar serve`."""

import os
import socket
from pathlib import Path
from typing import Annotated

import typer

from jumar._cli.common import MaxSteps, Ray, Soc, Strict, options_of, refuse
from jumar._input.errors import InputError
from jumar._runtime.options import Options
from jumar._workers import confinement, open_pool

_TOKEN = "JUMAR_SERVE_TOKEN"


def serve(
    base: Annotated[
        Path | None, typer.Option(metavar="DIR", envvar="TILING_RESOURCE_BASE", help="Holds the original operators.")
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help=f"Any but loopback needs {_TOKEN}.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 for any that is free.")] = 6666,
    workers: Annotated[int, typer.Option(metavar="N", min=0, help="Evaluations at once; 0 for one per processor.")] = 0,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=1, help="The most for one evaluation.")] = 600,
    ray: Ray = None,
    soc: Soc = Options.soc,
    strict: Strict = False,
    max_steps: MaxSteps = None,
) -> None:
    """Score Ascend C operators that are posted to /evaluate."""
    options = options_of(soc, "error", strict, "ir", 1, max_steps)
    try:
        import uvicorn

        from jumar._serve.service import is_loopback, service
    except ImportError as error:
        refuse(f"the service needs packages, and `{error.name}` is missing: `pip install fastapi uvicorn`")
    from jumar._serve.scoring import Scorer

    token = os.environ.get(_TOKEN, "").strip()
    if not token and not is_loopback(host):
        refuse(f"the service runs code that it is sent, so to listen on {host} it needs a token: set {_TOKEN}")
    if base and not base.is_dir():
        refuse(f"the base {base} is not a folder")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        refuse(f"cannot listen on {host}:{port}: {error.strerror}; choose another with --port")
    if not ray and not confinement.wrapper():
        typer.echo("warning: without bubblewrap, submitted code can reach your files and the network", err=True)
    try:
        with listener, open_pool(ray, workers) as pool:
            address = f"[{host}]" if ":" in host else host
            typer.echo(f"jumar: listening at http://{address}:{listener.getsockname()[1]}/evaluate", err=True)
            app = service(Scorer(pool, base, options, timeout), token)
            uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)).run([listener])
    except InputError as error:
        refuse(str(error))

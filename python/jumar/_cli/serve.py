"""`jumar serve`."""

import os
import socket
from pathlib import Path

import typer

from jumar._cli import extras
from jumar._cli.common import refuse
from jumar._input.errors import InputError
from jumar._runtime.options import Options
from jumar._workers import confinement, open_pool

_TOKEN = "JUMAR_SERVE_TOKEN"


def serve(
    base: Path | None, host: str, port: int, workers: int, timeout: float, options: Options, ray: str | None
) -> None:
    if remedy := extras.remedy("serve"):
        refuse(f"the service needs packages: `{remedy}`")
    import uvicorn

    from jumar._serve.scoring import Scorer
    from jumar._serve.service import is_loopback, service

    named = os.environ.get("TILING_RESOURCE_BASE", "").strip()
    base = base or (Path(named).expanduser() if named else None)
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

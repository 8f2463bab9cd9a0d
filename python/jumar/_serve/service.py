"""The HTTP side: who may ask, and how much."""

import hmac
import ipaddress
import json
from urllib.parse import urlsplit

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from jumar._serve.scoring import Scorer, failure

MOST_BYTES = 16 << 20
MOST_WAITING = 64


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _refusal(request: Request, token: str) -> tuple[int, str] | None:
    headers = request.headers
    # A page may post to any address, loopback included, or have its own name resolve to it.
    if "origin" in headers or "sec-fetch-site" in headers:
        return 403, "requests from browser pages are refused"
    if token and not hmac.compare_digest(
        headers.get("authorization", "").encode("latin-1"), f"Bearer {token}".encode()
    ):
        return 401, "send the service's token as `Authorization: Bearer TOKEN`"
    try:
        host = urlsplit(f"//{headers.get('host', '')}").hostname or ""
    except ValueError:
        host = ""
    if not token and not is_loopback(host):
        return 403, "without a token, the service answers only to a loopback address or `localhost`"
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return 415, "send `Content-Type: application/json`"
    return None


def service(scorer: Scorer, token: str) -> FastAPI:
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    waiting = 0

    async def answer(request: Request) -> JSONResponse:
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MOST_BYTES:
                    return JSONResponse(failure(f"the request is over the limit of {MOST_BYTES >> 20} MiB"), 413)
            asked = json.loads(body)
            json.dumps(asked, ensure_ascii=False).encode()  # half a surrogate pair is no text
        except (ValueError, RecursionError, ClientDisconnect) as error:
            return JSONResponse(failure(f"the request is not JSON: {error!a}"), 400)
        return JSONResponse(await scorer.score(asked))

    @app.post("/evaluate")
    async def evaluate(request: Request) -> JSONResponse:
        nonlocal waiting
        if refusal := _refusal(request, token):
            return JSONResponse(failure(refusal[1]), refusal[0])
        if waiting >= MOST_WAITING:
            return JSONResponse(failure(f"{waiting} requests are waiting: try later"), 503, {"Retry-After": "10"})
        waiting += 1
        try:
            return await answer(request)
        finally:
            waiting -= 1

    return app

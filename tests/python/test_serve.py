"""`jumar serve`, on loopback."""

import asyncio

import pytest
from jumar._cli.app import app
from jumar._serve import service
from typer.testing import CliRunner

from benchmarks.service_load import EXAMPLES, FILES, KINDS, load, post, request_of, serving

TOKEN = "the-token"


@pytest.fixture(scope="module")
def address():
    with serving("--base", str(EXAMPLES), "--workers", "1") as started:
        yield started


def test_clients_at_once_each_get_their_own_answer(address):
    scores = dict(load(address, len(KINDS) + 2).keys())
    assert scores["original"] < scores["slower"]
    assert [kind for kind, score in scores.items() if score] == ["original", "slower"]


def test_an_operator_that_the_base_lacks_is_compared_with_its_first_submission(address):
    first, wrong = (post(address, request_of(kind, "math/other"))[1] for kind in ("original", "wrong"))
    assert (first["status"], first["compared_with"]) == ("success", "nothing")
    assert (wrong["status"], "values are wrong" in wrong["error_info"]) == ("error", True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"op_name": "../scale_add"}, "`op_name` must be"),
        ({"op_name": None}, "`op_name` must be"),
        ({"op_file_list": {}}, "whole text"),
        ({"op_file_list": {"op_kernel/a.h": 1}}, "whole text"),
        ({"op_file_list": FILES | {"op_kernel/../../a.h": ""}}, "leaves the operator's folder"),
        ({"op_file_list": FILES | {"/op_kernel/a.h": ""}}, "leaves the operator's folder"),
        ({"op_file_list": FILES | {"model.py": ""}}, "not a path in op_host or op_kernel"),
        ({"op_file_list": {f"op_host/{n}.h": "" for n in range(2001)}}, "the limit is 2,000"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_malformed_request_is_told_why(address, change, words):
    status, reply = post(address, request_of("original") | change)
    assert (status, reply["status"], words in reply["error_info"]) == (200, "error", True), reply


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"{}", {"Origin": "null"}, 403),
        (b"{}", {"Sec-Fetch-Site": "same-origin"}, 403),
        (b"{}", {"Host": "rebound.example"}, 403),
        (b"{}", {"Content-Type": "text/plain"}, 415),
        (b"{", {}, 400),
        (b'"\\ud800"', {}, 400),
        (b" " * (service.MOST_BYTES + 1), {}, 413),
    ],
    ids=lambda it: str(it)[:20],
)
def test_pages_and_what_is_not_a_request_are_refused(address, body, headers, status):
    assert post(address, body, **headers)[0] == status


def test_a_token_is_demanded_once_it_is_set():
    with serving(JUMAR_SERVE_TOKEN=TOKEN) as guarded:
        statuses = [post(guarded, {}, Authorization=it)[0] for it in ("", "Bearer other", f"Bearer {TOKEN}")]
    assert statuses == [401, 401, 200]


def test_another_address_is_refused_without_a_token(monkeypatch):
    monkeypatch.delenv("JUMAR_SERVE_TOKEN", raising=False)
    monkeypatch.delattr("socket.create_server")
    result = CliRunner().invoke(app, ["serve", "--host", "0.0.0.0"])
    assert (result.exit_code, "needs a token" in result.stderr) == (2, True)


def test_a_full_queue_says_so_and_empties_again(monkeypatch):
    monkeypatch.setattr(service, "MOST_WAITING", 2)

    class Scorer:
        async def score(self, _):
            await asyncio.sleep(0.01)
            return {}

    async def status_of(application):
        headers = [(b"host", b"localhost"), (b"content-type", b"application/json")]
        scope = {"type": "http", "method": "POST", "path": "/evaluate", "headers": headers, "query_string": b""}
        sent = asyncio.Queue()
        await application(scope, lambda: asyncio.sleep(0, {"type": "http.request", "body": b"{}"}), sent.put)
        return sent.get_nowait()["status"]

    async def rounds():
        application = service.service(Scorer(), "")
        return [sorted(await asyncio.gather(*(status_of(application) for _ in range(3)))) for _ in range(2)]

    assert asyncio.run(rounds()) == [[200, 200, 503]] * 2

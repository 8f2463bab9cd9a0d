"""An OpenAI-style service on loopback that gives the replies that a test lists."""

import contextlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str | None = ""
    finish_reason: str = "stop"
    status: int = 200
    body: bytes | None = None
    never: bool = False


@contextlib.contextmanager
def serving(handler):
    """Gives the address of an HTTP server on loopback."""
    quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), quiet) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def scripted_model(monkeypatch, *replies):
    """Sets LLM_BASE_URL, and gives the list of the requests. The last reply is repeated; a string is a plain one."""
    requests, ended = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request | {"headers": {name.lower(): value for name, value in self.headers.items()}})
            reply = replies[min(len(requests), len(replies)) - 1]
            reply = Reply(reply) if isinstance(reply, str) else reply
            if reply.never:
                ended.wait()
                return
            choice = {"index": 0, "message": {"role": "assistant", "content": reply.text}}
            body = reply.body or json.dumps({"choices": [choice | {"finish_reason": reply.finish_reason}]}).encode()
            self.send_response(reply.status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(body)

    with serving(Handler) as address:
        monkeypatch.setenv("LLM_BASE_URL", f"{address}/v1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            yield requests
        finally:
            ended.set()

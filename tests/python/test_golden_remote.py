"""Fetching and pushing golden files, against an HTTP server and MinIO that run on loopback."""

import base64
import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
from golden_folder import add_kernel, changed, golden, record
from jumar._golden import case_file
from scripted_model import serving
from scripts_in_process import ROOT

USER, PASSWORD = "tester", "right-password"
KEY = "vllm_pt/scale.pt"


class Files(BaseHTTPRequestHandler):
    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
        self.end_headers()
        return body

    def is_allowed(self):
        return self.headers["Authorization"] == "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()

    def do_GET(self):
        status = 401 if not self.is_allowed() else 200 if self.path in self.files else 404
        self.wfile.write(self.answer(status, self.files[self.path] if status == 200 else b""))

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.is_allowed():
            self.files[self.path] = body
        self.answer(201 if self.is_allowed() else 401)


class Cutting(Files):
    """Hangs up half-way through every transfer."""

    def do_GET(self):
        self.wfile.write(self.answer(200, b"PK" * 5000)[:5000])

    def do_PUT(self):
        self.rfile.read(0 if self.headers["Expect"] else 100)


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    program = shutil.which("minio", path=os.pathsep.join([str(ROOT / "build/tools/bin"), os.environ["PATH"]]))
    if program is None:
        pytest.skip("needs MinIO's server")
    folder = tmp_path_factory.mktemp("minio")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    settings = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    command = [program, "server", "--quiet", "--address", address, folder / "data"]
    with subprocess.Popen(command, env=settings | {"HOME": str(folder), "PATH": os.environ["PATH"]}) as server:
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            while server.poll() is None:
                with contextlib.suppress(OSError):
                    direct.open(f"http://{address}/minio/health/cluster").close()
                    break
                time.sleep(0.05)
            yield f"http://{address}"
        finally:
            server.kill()


@pytest.fixture(params=["http", "s3"])
def store(request, monkeypatch, tmp_path):
    """`address(password, endpoint)` gives the remote, and sets what it needs. `read` and `write` avoid Jumar."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": USER, "no_proxy": "127.0.0.1"}
    settings |= {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    if request.param == "http":
        files = {}
        with serving(type("Store", (Files,), {"files": files})) as server:
            yield SimpleNamespace(
                address=lambda password=PASSWORD, at=server: at.replace("//", f"//{USER}:{password}@") + "/kernels/",
                read=lambda: files.get(f"/kernels/{KEY}"),
                write=lambda data: files.update({f"/kernels/{KEY}": data}),
            )
        return

    import s3fs

    server, bucket = request.getfixturevalue("minio"), f"bucket-{abs(hash(tmp_path))}"
    s3 = s3fs.S3FileSystem(key=USER, secret=PASSWORD, endpoint_url=server, use_listings_cache=False)
    s3.mkdir(bucket)

    def address(password=PASSWORD, at=server):
        monkeypatch.setenv("AWS_ENDPOINT_URL", at)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", password)
        return f"s3://{bucket}/kernels"

    path = f"{bucket}/kernels/{KEY}"
    yield SimpleNamespace(
        address=address, read=lambda: s3.cat(path) if s3.exists(path) else None, write=lambda data: s3.pipe(path, data)
    )


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    """Without cases. Whatever a test does, nothing that was fetched may outlive it."""
    add_kernel(tmp_path / "kernels")
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    yield tmp_path / "kernels"
    assert list(tmp_path.glob("temporary/jumar*")) == []


def outcome(command, kernels, remote):
    status, result = golden(command, kernels, "--remote", remote)
    assert "password@" not in str(result)
    return status, result["kernels"][0]["error"]


def test_a_pushed_file_is_fetched_and_then_removed(kernels, store, monkeypatch):
    local = record(kernels / "scale.pt")
    assert outcome("push", kernels, store.address()) == (0, "")
    assert store.read() == local.read_bytes()
    local.unlink()
    monkeypatch.setenv("JUMAR_GOLDEN_REMOTE", store.address())
    status, result = golden("test", kernels)
    assert (status, result["kernels"][0]["source"].endswith(f"/kernels/{KEY}")) == (0, True)
    assert list(kernels.rglob("*.pt")) == []


def test_a_local_file_wins_and_a_fetched_one_that_fails_is_removed(kernels, store):
    store.write(b"PK but no more")
    assert "cut short or damaged" in outcome("test", kernels, store.address())[1]
    record(kernels / "scale.pt")
    assert outcome("test", kernels, store.address()) == (0, "")


def test_a_file_with_a_failing_case_is_not_pushed(kernels, store):
    changed(record(kernels / "scale.pt"), lambda cases: cases[1]["gpu_output"]["y"].add_(1))
    assert (outcome("push", kernels, store.address())[0], store.read()) == (1, None)


def test_a_missing_key_is_named(kernels, store):
    status, error = outcome("test", kernels, store.address())
    assert (status, error.endswith(f"{KEY}: there is no such file or bucket")) == (1, True), error


@pytest.mark.parametrize("command", ["test", "push"])
def test_a_refused_credential_is_named(kernels, store, command):
    store.write(b"as it was")
    if command == "push":
        record(kernels / "scale.pt")
    status, error = outcome(command, kernels, store.address("wrong-password"))
    assert (status, "access is refused: check" in error, store.read()) == (1, True, b"as it was"), error


@pytest.mark.parametrize("command", ["test", "push"])
def test_a_cut_connection_is_named_and_leaves_nothing(kernels, store, command):
    local = [record(kernels / "scale.pt")] if command == "push" else []
    with serving(Cutting) as server:
        status, error = outcome(command, kernels, store.address(at=server))
    assert (status, "the transfer failed" in error) == (1, True), error
    assert list(kernels.rglob("*.pt")) == local


def test_an_oversized_file_is_not_fetched(kernels, store, monkeypatch):
    store.write(b"PK" * 1000)
    monkeypatch.setattr(case_file, "MOST_BYTES", 1000)
    assert "over the limit" in outcome("test", kernels, store.address())[1]


def test_a_folder_serves_as_a_remote_and_other_schemes_are_refused(kernels, tmp_path):
    local = record(kernels / "scale.pt")
    assert outcome("push", kernels, tmp_path / "shared drive") == (0, "")
    local.unlink()
    assert outcome("test", kernels, tmp_path / "shared drive") == (0, "")
    assert golden("test", kernels, "--remote", "obs://bucket")[0] == golden("push", kernels)[0] == 2

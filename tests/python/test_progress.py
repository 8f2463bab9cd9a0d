"""Long work shows on a terminal, leaves no trace there, and says nothing in a pipe."""

import contextlib
import os
import pty
import sys
import threading
import time

import pyte
import pytest
import tilelang
import torch
from golden_folder import add_kernel, record
from host_kernels import scale
from jumar import _progress
from jumar._cli.app import app
from jumar._progress import working
from scripts_in_process import ROOT


class Terminal:
    """A pseudo-terminal, and what a person would see on it."""

    def __init__(self):
        self.received = b""
        self._screen = pyte.Screen(120, 200)
        self._feed = pyte.ByteStream(self._screen).feed
        self._far, near = pty.openpty()
        self.file = open(near, "w", buffering=1, encoding="utf-8")  # noqa: SIM115
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):  # the other end has closed
            while data := os.read(self._far, 4096):
                self._feed(data)
                self.received += data

    def lines(self):
        return "\n".join(line.rstrip() for line in self._screen.display).rstrip().splitlines()

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text.encode() not in self.received:
            assert time.monotonic() < deadline, self.received
            time.sleep(0.01)

    def close(self):
        self.file.close()
        self._reader.join()
        os.close(self._far)


@pytest.fixture
def on_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")

    @contextlib.contextmanager
    def attached():
        with (
            contextlib.closing(Terminal()) as terminal,
            contextlib.redirect_stdout(terminal.file),
            contextlib.redirect_stderr(terminal.file),
        ):
            yield terminal

    return attached


def test_the_screen_ends_as_if_there_had_been_no_progress(on_terminal):
    with on_terminal() as terminal:
        print("half a line", end="", flush=True)
        with working("outer [work]", total=3) as work:
            terminal.wait_for("0/3")
            assert terminal.lines()[0].startswith("half a line")
            print(", and the rest")
            work.done = 2
            with working("内层 " + "long " * 50):
                terminal.wait_for("内层")
                print("a", file=sys.stderr)
            terminal.wait_for("outer [work]")
    assert terminal.lines() == ["half a line, and the rest", "a"]


def test_short_work_is_not_shown(on_terminal, monkeypatch):
    monkeypatch.setattr(_progress, "_PATIENCE_SECONDS", 3600)
    with on_terminal() as terminal, working("short"):
        time.sleep(0.25)
    assert terminal.received == b""


def test_a_pipe_and_a_dumb_terminal_are_told_nothing(on_terminal, capfd, monkeypatch):
    monkeypatch.setattr(_progress, "_PATIENCE_SECONDS", 0)
    with working("long"):
        time.sleep(0.25)
    monkeypatch.setenv("TERM", "dumb")
    with on_terminal() as terminal, working("long"):
        time.sleep(0.25)
    assert (capfd.readouterr().err, terminal.received) == ("", b"")


@pytest.fixture
def shown(on_terminal, monkeypatch):
    """Does a job on a terminal, and holds each piece of its work until that is on the screen. Gives the pieces."""
    monkeypatch.setattr(_progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(_progress, "_FRAME_SECONDS", 0.05)
    end = _progress._Line.end

    def do(job):
        works = {}

        def end_once_seen(line, work):
            terminal.wait_for(work.what.split()[0])
            works[work.what] = work.done, work.total
            end(line, work)

        monkeypatch.setattr(_progress._Line, "end", end_once_seen)
        with on_terminal() as terminal:
            job()
        assert [line for line in terminal.lines() if any(f"s {what}" in line for what in works)] == []
        return works

    return do


def command(*words):
    return lambda: app(list(map(str, words)), standalone_mode=False)


def test_autotuning_and_a_launch(shown):
    works = shown(lambda: tilelang.autotune([{"tile": 8}, {"tile": 16}])(scale)(128)(torch.ones(128)))
    assert (works["tuning scale_program"], works["running scale"]) == ((2, 2), (0, None))


def test_golden_cases(shown, tmp_path):
    add_kernel(tmp_path)
    record(tmp_path / "scale.pt")
    assert shown(command("golden", "test", tmp_path))["replaying kernels"] == (1, 1)


def test_a_native_build(shown, tmp_path):
    (tmp_path / "new.asc").write_text(f"int main() {{ return 0; }}  // {time.time_ns()}")
    assert "building Ascend C" in shown(command("run", tmp_path / "new.asc"))


def test_an_operators_cases(shown, tmp_path):
    folder = ROOT / "examples/scale_add"
    (tmp_path / "cases.json").write_text((folder / "model.json").read_text().splitlines()[1])
    works = shown(command("verify", folder, "--cases", tmp_path / "cases.json"))
    assert works["checking cases"] == (1, 1)


def test_a_design(shown, tmp_path):
    (tmp_path / "model.py").write_text(
        "import torch\n"
        "class Model(torch.nn.Module):\n    def forward(self, x):\n        return x + 1\n"
        "def get_inputs():\n    return [torch.randn(64)]\n"
        "def get_init_inputs():\n    return []\n"
    )
    works = shown(command("design", tmp_path, "--check"))
    assert ("planning the kernel" in works, works["checking cases"]) == (True, (1, 1))

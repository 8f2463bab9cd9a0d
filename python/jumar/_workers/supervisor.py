"""A worker's process. It imports PyTorch once, then forks for each task and holds that process to its limits.

Tasks arrive as pickles. Results leave as lines of JSON, since the parent must not trust what has run here.
"""

import contextlib
import ctypes
import importlib
import json
import os
import pickle
import resource
import select
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any, NoReturn

import psutil

from jumar._files import NoRoomError, needing_room, require_room
from jumar._runtime.activation import install
from jumar._workers.task import Task

_POLL_SECONDS = 0.05
_MOST_PROCESSES = 256
_LARGEST_FILE = 8 << 30
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def _out_of_room(error: NoRoomError) -> dict[str, Any]:
    return {"failure": str(error), "is_out_of_room": True}


def _carry_out(task: Task, scratch: Path, private: list[int]) -> NoReturn:
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
        for descriptor in private:
            os.close(descriptor)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (_LARGEST_FILE, _LARGEST_FILE))
        output = os.open(scratch / "output", os.O_WRONLY | os.O_CREAT)
        os.dup2(output, 1), os.dup2(output, 2)
        (work := scratch / "work").mkdir()
        os.environ["TMPDIR"] = tempfile.tempdir = str(work)
        if task.confined:
            os.chdir(work)
        module, _, name = task.function.partition(":")
        try:
            result = {"value": getattr(sys.modules[module], name)(task.argument)}
        except NoRoomError as error:
            result = _out_of_room(error)
        except BaseException as error:
            result = {"failure": f"it raised {traceback.format_exception_only(error)[-1].strip()[:1000]}"}
        (scratch / "result").write_text(json.dumps(result), encoding="utf-8")
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _resident_bytes(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _watch(child: int, task: Task, requests: int) -> str:
    """Waits for the child, and says what went wrong. The parent is silent meanwhile, unless it has gone."""
    deadline, pause = time.monotonic() + task.seconds, 0.001
    while (ended := os.waitpid(child, os.WNOHANG))[0] == 0:
        if select.select([requests], [], [], pause := min(2 * pause, _POLL_SECONDS))[0]:
            return "it was abandoned"
        family = psutil.Process().children(recursive=True)
        if time.monotonic() > deadline:
            return f"it did not end in {task.seconds:g} s"
        if _resident_bytes(family) > task.memory_bytes:
            return f"it needed more than {task.memory_bytes / 2**30:g} GiB of memory"
        if len(family) > _MOST_PROCESSES:
            return f"it started more than {_MOST_PROCESSES} processes"
    status = os.waitstatus_to_exitcode(ended[1])
    return f"it was killed by {signal.Signals(-status).name}" if status < 0 else ""


def _end_descendants() -> None:
    while family := psutil.Process().children(recursive=True):
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        with contextlib.suppress(ChildProcessError):
            os.wait()


def _run(task: Task, requests: int, replies: int) -> dict[str, Any]:
    try:
        importlib.import_module(task.function.partition(":")[0])  # here, so that later tasks find it loaded
    except Exception as error:
        return {"failure": f"the worker cannot load {task.function}: {error}"}
    try:
        with needing_room(tempfile.gettempdir()):
            return _run_in_scratch(task, requests, replies)
    except NoRoomError as error:
        return _out_of_room(error)


def _run_in_scratch(task: Task, requests: int, replies: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="jumar-task-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        if (child := os.fork()) == 0:
            _carry_out(task, scratch, [requests, replies])
        failure = _watch(child, task, requests)
        _end_descendants()
        if not failure:
            with contextlib.suppress(OSError, ValueError, TypeError):
                return dict(json.loads((scratch / "result").read_bytes()))
            require_room(scratch)
        last_words = b""
        with contextlib.suppress(OSError), (scratch / "output").open("rb") as output:
            output.seek(max(0, output.seek(0, os.SEEK_END) - 300))
            last_words = output.read().strip()
    return {
        "failure": failure
        or "it ended without a result" + f": {last_words.decode(errors='replace')}" * bool(last_words)
    }


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0), os.dup2(2, 1)
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that no task's process gets away as a daemon
    install()
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            result = _run(pickle.load(requests), requests.fileno(), replies.fileno())
            print(json.dumps(result), file=replies, flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()

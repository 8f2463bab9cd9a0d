"""The parent's end of a worker."""

import contextlib
import json
import os
import pickle
import subprocess
import sys
import threading

from jumar._workers import confinement
from jumar._workers.task import Result, Task

_TRIES = 2  # a worker that someone kills is no fault of its task
_GRACE_SECONDS = 120  # beyond a task's own limit, for a worker that a task has stopped from keeping it


class Worker:
    """Starts its process when it is first needed, and again if that has died. That process ends with this one."""

    def __init__(self, confined: bool) -> None:
        self._confined = confined
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def _start(self) -> subprocess.Popen[bytes]:
        environment = confinement.environment() if self._confined else dict(os.environ)
        wrapper = confinement.wrapper() if self._confined else []
        return subprocess.Popen(
            [*wrapper, sys.executable, "-m", f"{__package__}.supervisor"],
            env=environment | {"PYTHONSAFEPATH": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the parent
        )

    def run(self, task: Task) -> Result:
        for _ in range(_TRIES):
            if self._closed:
                break
            process = self._process = self._process or self._start()
            assert process.stdin and process.stdout
            watchdog = threading.Timer(task.seconds + _GRACE_SECONDS, self._kill, [process])
            watchdog.daemon = True
            watchdog.start()
            with contextlib.suppress(OSError, ValueError, AttributeError), contextlib.ExitStack() as stack:
                stack.callback(watchdog.cancel)
                pickle.dump(task, process.stdin)
                process.stdin.flush()
                reply = json.loads(process.stdout.readline())
                return Result(reply.get("value"), str(reply.get("failure", "")), bool(reply.get("is_out_of_room")))
            self._kill(process)
            self._process = None
        return Result(
            failure=f"its worker died {_TRIES} times: see whether `python -m {__package__}.supervisor` starts"
        )

    @staticmethod
    def _kill(process: subprocess.Popen[bytes]) -> None:
        import psutil

        with contextlib.suppress(psutil.Error):
            for member in psutil.Process(process.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    member.kill()
        process.kill()
        process.wait()

    def close(self) -> None:
        """The process sees the end of its input, ends its task's processes, and clears up."""
        self._closed = True
        if self._process and self._process.stdin:
            with contextlib.suppress(OSError):
                self._process.stdin.close()

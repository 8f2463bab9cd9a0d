"""What the tests of the pools run in a worker."""

import os
import socket
import subprocess
import time
from pathlib import Path


def square(n):
    print("noise")
    return n * n


def misbehave(how):
    if how == "abort":
        os.abort()
    if how == "exit":
        os._exit(3)
    if how == "raise":
        raise KeyError("lost")
    hoard = []
    while True:
        hoard.append(b"x" * (1 << 25) if how == "hoard" else time.sleep(1))


def leave_a_daemon(_):
    subprocess.Popen(["sh", "-c", "sleep 1000 &"], start_new_session=True).wait()


def siblings(_):
    import psutil

    return len(psutil.Process().parent().children(recursive=True)) - 1


def kill_the_worker(_):
    os.kill(os.getppid(), 9)


def look_around(given):
    def succeeds(action):
        try:
            action()
        except OSError:
            return False
        return True

    return {
        "secret": "LLM_API_KEY" in os.environ,
        "reads": succeeds(Path(given["file"]).read_text),
        "connects": succeeds(lambda: socket.create_connection(("127.0.0.1", given["port"])).close()),
        "writes_code": succeeds(lambda: open(__file__, "a").close()),
    }


def run_out_of_room(_):
    from jumar._files import NoRoomError

    raise NoRoomError.of("/somewhere")

"""The `jumar` command."""

import contextlib
import os
import sys

from jumar._cli.app import app


def main() -> None:
    try:
        try:
            app()
        finally:
            with contextlib.suppress(ValueError, BrokenPipeError):  # the script or the reader has closed it
                sys.stdout.flush()
    except OSError as error:
        from jumar._cli.common import want_of_room
        from jumar._cli.script import USAGE

        print(f"error: {want_of_room(error)}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again, and complain
        sys.exit(USAGE)

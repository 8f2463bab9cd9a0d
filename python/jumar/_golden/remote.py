"""Where golden files are published: an HTTP server, an S3-compatible bucket or a folder."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from jumar._files import NO_ROOM, NoRoomError, needing_room, replacing
from jumar._golden import case_file
from jumar._input.errors import InputError
from jumar._processes import if_killed, scratch_folder

VARIABLE = "JUMAR_GOLDEN_REMOTE"
_PACKAGES = {"http": "aiohttp", "https": "aiohttp", "s3": "s3fs", "file": "fsspec"}
_CONNECT_S, _SILENCE_S = 30, 120


class _TooLarge(Exception):
    pass


class Remote:
    def __init__(self, address: str) -> None:
        try:
            parts = urlsplit(address)
        except ValueError as error:
            raise InputError(f"the remote is no address: {error}") from None
        self._scheme = parts.scheme or "file"
        if self._scheme not in _PACKAGES:
            raise InputError(
                f"the remote must be a folder or start with http://, https:// or s3://, not {parts.scheme}://. "
                "For OBS, give s3://BUCKET/PATH and set AWS_ENDPOINT_URL"
            )
        self._is_http = self._scheme in ("http", "https")
        self._base = address.rstrip("/")
        # A password in the address must not reach a log.
        self._shown = self._base.replace(parts.netloc, parts.netloc.rpartition("@")[2], 1)

    def shown(self, key: str) -> str:
        return f"{self._shown}/{key}"

    def _address(self, key: str) -> str:
        return f"{self._base}/{quote(key) if self._is_http else key}"

    def _filesystem(self) -> Any:
        import fsspec

        if self._is_http:
            import aiohttp

            limits = aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_S, sock_read=_SILENCE_S)
            return fsspec.filesystem("http", encoded=True, client_kwargs={"timeout": limits, "trust_env": True})
        if self._scheme == "file":
            return fsspec.filesystem("file")
        import botocore.session

        # Without credentials, the library would go on to ask a cloud's metadata address, which the user never named.
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
        # Stores other than Amazon's, OBS among them, refuse the checksums that it sends by default.
        os.environ.setdefault("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
        anonymous = botocore.session.Session().get_credentials() is None
        config = {"connect_timeout": _CONNECT_S, "read_timeout": _SILENCE_S, "retries": {"max_attempts": 0}}
        filesystem = fsspec.filesystem("s3", anon=anonymous, config_kwargs=config, skip_instance_cache=True)
        filesystem.retries = 3
        return filesystem

    @contextlib.contextmanager
    def _explaining(self, action: str, key: str) -> Iterator[None]:
        try:
            yield
        except ImportError:
            raise InputError(f"this remote needs a package: `pip install {_PACKAGES[self._scheme]}`") from None
        except _TooLarge:
            raise case_file.oversized(self.shown(key)) from None
        except Exception as error:  # each library has its own
            if isinstance(error, OSError) and error.errno in NO_ROOM:
                raise NoRoomError(f"cannot write {self.shown(key)}: {error.strerror}") from None
            raise InputError(f"cannot {action} {self.shown(key)}: {self._cause(error)}") from None

    def _cause(self, error: Exception) -> str:
        status = getattr(error, "status", None)
        if isinstance(error, FileNotFoundError) or status == 404:
            return "there is no such file or bucket"
        if isinstance(error, PermissionError) or status in (401, 403):
            keys = (
                "the user and password in the address"
                if self._is_http
                else "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
            return "access is refused" + ("" if self._scheme == "file" else f": check {keys}")
        if status:
            return f"the server answered {status}"
        return f"the transfer failed ({type(error).__name__}: {str(error).replace(self._base, self._shown)[:200]})"

    @contextlib.contextmanager
    def fetched(self, key: str) -> Iterator[Path]:
        """The copy is outside the kernels' folder, so that even a killed run leaves none to pass for a local file."""
        with scratch_folder("jumar-golden-") as folder:
            path = folder / "cases.pt"
            with self._explaining("fetch", key), needing_room(folder.parent):
                self._filesystem().get_file(self._address(key), str(path), callback=_size_guard())
            yield path

    def push(self, path: Path, key: str) -> None:
        options = {"method": "put", "headers": {"Content-Length": str(path.stat().st_size)}} if self._is_http else {}
        with self._explaining("push to", key):
            if self._scheme == "file":
                _copy_whole(path, self._address(key))
            else:  # a server keeps the old file until it has all of the new one
                self._filesystem().put_file(str(path), self._address(key), **options)


def _copy_whole(path: Path, address: str) -> None:
    from fsspec.core import strip_protocol

    with replacing(Path(strip_protocol(address))) as draft, if_killed("rm", "-f", "--", draft):
        shutil.copyfile(path, draft)


def _size_guard() -> Any:
    from fsspec.callbacks import Callback

    def refuse_large(size: int | None, value: int, **_: Any) -> None:
        if max(size or 0, value) > case_file.MOST_BYTES:
            raise _TooLarge

    return Callback(hooks={"limit": refuse_large})


def remote_at(address: str | None) -> Remote | None:
    address = (address or os.environ.get(VARIABLE, "")).strip()
    return Remote(address) if address else None

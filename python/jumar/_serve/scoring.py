"""From a request of upstream's protocol to its reply."""

import asyncio
import collections
import hashlib
import json
import re
from pathlib import Path
from typing import Any

from jumar._input.errors import InputError
from jumar._optimize.tree import PARTS, Files, OperatorTree, checked, readable
from jumar._runtime.options import Options
from jumar._workers import Pool, Task

MOST_FILES = 2000
_MOST_REMEMBERED = 64
_PART = r"[\w+-][\w.+-]*"


def failure(reason: str) -> dict[str, Any]:
    return {"status": "error", "error_info": reason}


def _read(request: Any) -> tuple[str, Files]:
    name, files = (request.get(key) if isinstance(request, dict) else None for key in ("op_name", "op_file_list"))
    if not isinstance(name, str) or not re.fullmatch(rf"{_PART}(/{_PART})*", name) or len(name) > 200:
        raise InputError("`op_name` must be a category and a name, such as math/abs")
    if not isinstance(files, dict) or not files or not all(isinstance(text, str) for text in files.values()):
        raise InputError("`op_file_list` must give the whole text of each file, by its path")
    if len(files) > MOST_FILES:
        raise InputError(f"there are {len(files):,} files, and the limit is {MOST_FILES:,}")
    for path in files:
        parts = checked(path).parts
        if path != "CMakeLists.txt" and (len(parts) < 2 or parts[0] not in PARTS):
            raise InputError(f"{path!r} is not a path in op_host or op_kernel, nor CMakeLists.txt")
    return name, {checked(path).as_posix(): text for path, text in files.items()}


def _remember(memory: collections.OrderedDict[str, Any], key: str, value: Any) -> None:
    memory.setdefault(key, value)
    memory.move_to_end(key)
    if len(memory) > _MOST_REMEMBERED:
        memory.popitem(last=False)


class Scorer:
    """A candidate is compared with the operator of its name under `base`, or else with the first one that scored."""

    def __init__(self, pool: Pool, base: Path | None, options: Options, seconds: float) -> None:
        self._pool, self._base, self._seconds = pool, base and base.resolve(), seconds
        self._options = {name: getattr(options, name) for name in ("soc", "strict", "max_steps")} | {"threads": 1}
        self._first: collections.OrderedDict[str, OperatorTree] = collections.OrderedDict()
        self._plans: collections.OrderedDict[str, Any] = collections.OrderedDict()  # the cases, by original

    def _under_base(self, name: str) -> OperatorTree | None:
        folder = self._base and (self._base / name).resolve()
        is_there = self._base and folder and folder.is_relative_to(self._base) and (folder / "op_kernel").is_dir()
        return OperatorTree.read(folder) if is_there and folder else None

    async def score(self, request: Any) -> dict[str, Any]:
        try:
            name, files = _read(request)
            based = await asyncio.to_thread(self._under_base, name)
        except InputError as error:
            return failure(str(error))
        known = based or self._first.get(name)
        original = known or OperatorTree(name, files, {})
        key = hashlib.sha256(json.dumps(original.request(), sort_keys=True).encode()).hexdigest()
        candidate = original.files | files
        sent = original.request() | {"plan": self._plans.get(key), "options": self._options}
        sent["candidate"] = None if candidate == original.files else candidate
        task = Task("jumar._optimize.evaluate:evaluate", sent, self._seconds)
        result = await asyncio.wrap_future(self._pool.submit(task))
        if result.failure:
            return failure(f"the evaluation did not finish: {result.failure}")
        if result.value["score"] is None:
            return failure(readable(result.value["reason"]))
        _remember(self._plans, key, result.value["plan"])
        if not based:
            _remember(self._first, name, original)
        compared_with = "base" if based else "first submission" if known else "nothing"
        return {"status": "success", "score": result.value["score"], "compared_with": compared_with}

"""The one interface to the local pool and to Ray."""

import functools
import os
import threading
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from jumar._input.errors import InputError
from jumar._runtime.threads import in_order
from jumar._workers.task import Result, Task
from jumar._workers.worker import Worker


def processors() -> int:
    return len(os.sched_getaffinity(0))


class Pool:
    """This machine's processes. Leaving its `with` block abandons what is under way."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._threads = ThreadPoolExecutor(workers, thread_name_prefix="jumar")
        self._started: dict[tuple[int, bool], Worker] = {}

    def _execute(self, task: Task) -> Result:
        return self._started.setdefault((threading.get_ident(), task.confined), Worker(task.confined)).run(task)

    def submit(self, task: Task) -> Future[Result]:
        return self._threads.submit(self._execute, task)

    def run(self, tasks: Iterable[Task]) -> Generator[Result, None, None]:
        """In their order."""
        return in_order(map(self.submit, tasks), 2 * self.workers)

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in list(self._started.values()):
            worker.close()


_worker_of_this_process = functools.cache(Worker)


def _on_a_node(task: Task) -> Result:
    return _worker_of_this_process(task.confined).run(task)


class _RayPool(Pool):
    """Each node runs its tasks as the local pool would, and needs the same Jumar. Ray repeats those of a lost node."""

    def __init__(self, address: str) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise InputError("`--ray` needs a package: `pip install ray`") from None
        self._ray: Any = ray
        try:
            self._ray.init(address, log_to_driver=False, logging_level="error", ignore_reinit_error=True)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot reach Ray at {address}: {str(error).splitlines()[0]}") from None
        self._remote = self._ray.remote(num_cpus=1, max_retries=3)(_on_a_node)
        super().__init__(max(1, int(self._ray.cluster_resources().get("CPU", 1))))

    def _execute(self, task: Task) -> Result:
        try:
            result: Result = self._ray.get(self._remote.remote(task))
        except self._ray.exceptions.RayError as error:
            return Result(failure=f"Ray could not run it: {str(error).strip().splitlines()[-1]}")
        return result

    def __exit__(self, *details: object) -> None:
        super().__exit__(*details)
        self._ray.shutdown()


def open_pool(ray: str | None = None, workers: int = 0) -> Pool:
    """`ray` is a cluster's address. No `workers` means one for each processor."""
    return _RayPool(ray) if ray else Pool(workers or processors())

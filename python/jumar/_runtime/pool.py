"""Where independent jobs, such as an autotuner's launches, run side by side."""

import collections
import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

_Result = TypeVar("_Result")

# Called once, with a function that turns true when its result is no longer wanted.
Job = Callable[[Callable[[], bool]], _Result]


class Pool(Protocol):
    def run(self, jobs: Iterable[Job[_Result]]) -> Generator[_Result, None, None]:
        """The results, in the jobs' order. Closing the generator abandons the jobs that are under way.

        `jobs` is read on the caller's thread and only a little ahead, since a job may hold large tensors.
        """


class LocalPool:
    """Threads of this process, for jobs that release the GIL."""

    def __init__(self, workers: int) -> None:
        self._workers = workers

    def run(self, jobs: Iterable[Job[_Result]]) -> Generator[_Result, None, None]:
        under_way: collections.deque[Future[_Result]] = collections.deque()
        abandoned = False
        with ThreadPoolExecutor(self._workers, thread_name_prefix="jumar") as threads:
            try:
                for job in jobs:
                    under_way.append(threads.submit(job, lambda: abandoned))
                    while under_way and (len(under_way) > self._workers or under_way[0].done()):
                        yield under_way.popleft().result()
                while under_way:
                    yield under_way.popleft().result()
            finally:
                abandoned = True
                threads.shutdown(cancel_futures=True)


def processors() -> int:
    return len(os.sched_getaffinity(0))

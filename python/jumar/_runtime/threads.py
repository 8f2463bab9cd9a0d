"""Jobs that release the GIL, such as launches, side by side in this process."""

import collections
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_Result = TypeVar("_Result")


def in_order(futures: Iterable[Future[_Result]], most_under_way: int) -> Generator[_Result, None, None]:
    """Their results. `futures` is read on the caller's thread and only a little ahead, since a job may be large."""
    under_way: collections.deque[Future[_Result]] = collections.deque()
    try:
        for future in futures:
            under_way.append(future)
            while under_way and (len(under_way) > most_under_way or under_way[0].done()):
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
    finally:
        for future in under_way:
            future.cancel()


def on_threads(jobs: Iterable[Callable[[Callable[[], bool]], _Result]], count: int) -> Generator[_Result, None, None]:
    """Each job gets a function that turns true when the generator is closed, and its result is no longer wanted."""
    abandoned = False
    with ThreadPoolExecutor(count, thread_name_prefix="jumar") as threads:
        try:
            yield from in_order((threads.submit(job, lambda: abandoned) for job in jobs), count)
        finally:
            abandoned = True

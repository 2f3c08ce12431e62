"""Parallel work through joblib, with a progress bar when it is long; time limits; and pausing the collector."""

import gc
import math
import multiprocessing
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from sparseiso.core.arguments import flag, whole_number
from sparseiso.core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
_QUIET_SECONDS = 2.0  # work that ends sooner shows no progress bar, unless one is asked for
_GRACE_SECONDS = 1.0  # for a remote job that stops at the deadline to send its result
_BLAS_LOCK = threading.Lock()  # held by the one call that sets BLAS's thread count, which is global


def in_turn(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return [function(item) for item in items]


@cache
def _libraries() -> Any:
    """Looking for them takes as long as a small fit."""
    import scipy.linalg  # noqa: F401 (it has a BLAS of its own, which must be loaded to be limited)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Many small matrices gain nothing from BLAS's threads, which spin and slow a busy machine tenfold."""
    if not _BLAS_LOCK.acquire(blocking=False):  # an outer call has seen to it
        yield
        return
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        _BLAS_LOCK.release()


def _backend() -> Any:
    return get_active_backend(prefer="threads")[0]


@dataclass(frozen=True, slots=True)
class Workers:
    """How work is run. Nothing here may change a finished result."""

    n_jobs: int = -1
    progress: bool | None = None  # None: show a bar once the work has proved long

    @classmethod
    def checked(cls, n_jobs: object, progress: object) -> "Workers":
        count = -1 if n_jobs is None else whole_number("n_jobs", n_jobs, -1024, 100_000)
        if count == 0:
            raise InputError("n_jobs=0 leaves no workers. Use a positive number, or -1 for all cores.")
        return cls(count, None if progress is None else flag("progress", progress))

    def pool(self, **settings: Any) -> Parallel:
        # Kernels release the GIL, so threads are the default; joblib.parallel_config overrides the preference.
        return Parallel(n_jobs=self.n_jobs, prefer="threads", **settings)

    def count(self) -> int:
        return 1 if self.n_jobs == 1 else int(_backend().effective_n_jobs(self.n_jobs))

    def share_memory(self) -> bool:
        return bool(getattr(_backend(), "supports_sharedmem", False))

    @contextmanager
    def rounds(self, deadline: "Deadline") -> Iterator[Mapper]:
        """Yields a `map` for many short rounds of one job a worker.

        joblib polls for results every 10 ms, as long as a whole search can take, so its threads are not used here.
        Jobs that wait in a cluster's queue until after the deadline are given up: only the first results come back.
        """
        if self.count() == 1:
            yield in_turn
        elif self.share_memory():
            threads = ThreadPoolExecutor(self.count())
            try:
                yield lambda function, items: list(threads.map(function, items))
            finally:
                threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C need not wait for the round
        else:
            yield partial(self._remote_round, deadline)

    def _remote_round(self, deadline: "Deadline", function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        patience = max(deadline.left, 0) + _GRACE_SECONDS
        pool = self.pool(
            batch_size=1,
            max_nbytes=None,
            pre_dispatch="all",
            return_as="generator" if _backend().supports_return_generator else "list",
            timeout=patience if math.isfinite(patience) else None,
        )
        results: list[R] = []
        with suppress(TimeoutError, multiprocessing.TimeoutError):
            results.extend(pool(map(delayed(function), items)))
        return results

    def map(self, function: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
        results = []
        streams = _backend().supports_return_generator
        pool = self.pool(return_as="generator" if streams else "list")
        with self.bar(label) as show, one_blas_thread():
            for result in pool(delayed(function)(item) for item in items):
                results.append(result)
                show(len(results) / len(items))
        return results

    @contextmanager
    def bar(self, label: str) -> Iterator[Callable[[float], object]]:
        """Yields a function to be called with the share of the work that is done."""
        if self.progress is False:
            yield lambda share: None
            return
        from tqdm import tqdm

        layout = "{desc}: {percentage:5.1f}%|{bar}| {elapsed}, {remaining} left"
        delay = 0 if self.progress else _QUIET_SECONDS
        with tqdm(total=1.0, desc=label, bar_format=layout, delay=delay, leave=False, miniters=0) as bar:
            yield lambda share: bar.update(min(share, 1 - 1e-9) - bar.n)


SERIAL = Workers(n_jobs=1, progress=False)


class OutOfTime(Exception):
    """Raised inside a solver to abandon one step; it never reaches the user."""


class Deadline:
    """A moment. It travels to another process as a time of day, so that waiting in a queue counts."""

    def __init__(self, seconds: float | None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrived, (self.left, time.time())

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    @property
    def passed(self) -> bool:
        return self.left <= 0

    def check(self) -> None:
        if self.passed:
            raise OutOfTime


def _arrived(left: float, sent_at: float) -> Deadline:
    # A machine whose clock is behind the sender's gains no time from that.
    return Deadline(left - max(0.0, time.time() - sent_at))


@contextmanager
def collector_paused() -> Iterator[None]:
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()

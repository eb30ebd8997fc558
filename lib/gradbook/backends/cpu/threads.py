"""How many cores we may use, and a team of threads to use them."""

import ctypes
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Semaphore, Thread
from typing import Any, TypeVar

T = TypeVar("T")

# A container's share of the processor, in cgroups 2 and 1: a time, and its period.
QUOTAS = (
    ["/sys/fs/cgroup/cpu.max"],
    ["/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "/sys/fs/cgroup/cpu/cpu.cfs_period_us"],
)

_is_helping: ContextVar[bool] = ContextVar("is_helping", default=False)
_pool: ContextVar["_Pool | None"] = ContextVar("pool", default=None)


def cores() -> int:
    """The least of the affinity, the container's quota, and BLAS's thread count."""
    if _is_helping.get():
        return 1
    has_affinity = hasattr(os, "sched_getaffinity")
    allowed = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min(allowed, quota() or allowed, *_hold.usual())


@cache
def quota() -> int | None:
    """How many whole cores a container may keep busy, if it has a limit."""
    for files in QUOTAS:
        with suppress(OSError, ValueError):  # there is none, or it says "max"
            time, period = map(
                int, " ".join(Path(f).read_text() for f in files).split()
            )
            if time > 0:
                return max(1, time // period)
    return None


class _Hold:
    """BLAS's setting is the process's, so the last to let go of it restores it."""

    def __init__(self) -> None:
        self.lock, self.holders = Lock(), 0
        self.before: dict[Any, int] = {}

    def usual(self) -> list[int]:
        with self.lock:
            return list((self.before or self._now()).values())

    def change(self, by: int) -> None:
        with self.lock:
            self.before, self.holders = self.before or self._now(), self.holders + by
            for blas, count in self.before.items():
                _set_threads(blas, 1 if self.holders > 0 else count)
            if not self.holders:
                self.before = {}

    def after_fork(self) -> None:
        """The holders were the parent's threads, and one may have had the lock."""
        self.lock, self.holders = Lock(), 0
        if self.before:
            self.change(0)

    def _now(self) -> dict[Any, int]:
        return {b: b.num_threads for b in _blas("scipy.linalg" in sys.modules)}


def _set_threads(blas: Any, count: int) -> None:
    """Newer threadpoolctl obeys only the thread that asked first, until cleared."""
    clear = getattr(blas, "clear_controlling_thread", lambda force: None)
    clear(force=True)
    blas.set_num_threads(count)
    clear(force=True)


@cache
def _blas(with_scipy: bool) -> list[Any]:
    """The libraries loaded by now. SciPy brings one of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


class _Pool:
    """Work never waits for a thread. ThreadPoolExecutor would refuse it once the main
    thread has ended, though a user's own thread may still be training."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
        self.jobs, self.idle = SimpleQueue(), Semaphore(0)
        self.threads: list[Thread] = []

    def submit(self, work: Callable[[], T]) -> "Future[T]":
        if not self.idle.acquire(blocking=False):
            thread = Thread(target=self._serve, name="gradbook")
            thread.start()
            self.threads.append(thread)
        job: Future[T] = Future()
        self.jobs.put((work, job))
        return job

    def close(self) -> None:
        self.jobs.put(None)
        for thread in self.threads:
            thread.join()

    def _serve(self) -> None:
        _hold.change(0)  # under OpenMP, each thread has a setting of its own
        for work, job in iter(self.jobs.get, None):
            try:
                report = partial(job.set_result, work())
            except BaseException as error:
                report = partial(job.set_exception, error)
            self.idle.release()  # first, or the next job could start another thread
            report()
        self.jobs.put(None)  # for the next thread


@contextmanager
def team() -> Iterator[_Pool]:
    """Threads for `together`, which end with the block. BLAS has just one meanwhile.

    BLAS's own threads spin while they wait, in the way of ours and of other programs.
    """
    if pool := _pool.get():
        yield pool
        return
    _hold.change(+1)
    try:
        with closing(_Pool()) as pool:
            token = _pool.set(pool)
            try:
                yield pool
            finally:
                _pool.reset(token)
    finally:
        _hold.change(-1)


@contextmanager
def left_to_blas() -> Iterator[None]:
    """Within a `team`, give BLAS its threads back."""
    _hold.change(-1)
    try:
        yield
    finally:
        _hold.change(+1)


def together(
    work: Callable[[int], T], count: int, call_off: Callable[[], object]
) -> list[T]:
    """`work(0)` on this thread, and the rest beside it. None outlives the call.

    After an error or Ctrl-C, `call_off` must make the others end soon.
    """
    if count == 1:
        return [work(0)]

    elsewhere = _other_cores()

    def helping(me: int) -> T:
        _is_helping.set(True)
        try:
            if me and elsewhere:  # or Linux may leave it to take turns on our core
                with suppress(OSError):
                    os.sched_setaffinity(0, elsewhere)
            return work(me)
        except BaseException:
            call_off()
            raise

    with team() as pool:
        jobs = []
        try:
            for me in range(1, count):  # the context holds NumPy's error settings
                jobs.append(pool.submit(partial(copy_context().run, helping, me)))
            return [copy_context().run(helping, 0), *(job.result() for job in jobs)]
        finally:
            call_off()
            wait(jobs)


def _other_cores() -> set[int]:
    """Those allowed, but for the one that this thread is on. Only Linux can tell."""
    if sys.platform != "linux":
        return set()
    return os.sched_getaffinity(0) - {_libc().sched_getcpu()}


@cache
def _libc() -> ctypes.PyDLL:
    return ctypes.PyDLL(None)


def each(work: Callable[..., T], *pieces: Iterable[Any]) -> list[T]:
    """A `map`, in which each core takes the next piece as soon as it is free."""
    left = deque(enumerate(zip(*pieces, strict=True)))
    results: list[Any] = [None] * len(left)

    def take_pieces(me: int) -> None:
        while True:
            try:
                k, arguments = left.popleft()
            except IndexError:
                return
            results[k] = work(*arguments)

    together(take_pieces, max(1, min(cores(), len(left))), left.clear)
    return results


_hold = _Hold()
if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=partial(_pool.set, None))
    os.register_at_fork(after_in_child=_hold.after_fork)

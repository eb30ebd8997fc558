"""Stop an answer in a student's own Python, when it has computed for too long."""

import gc
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

AGAIN = 0.05  # seconds between tries, since a bare `except` can swallow one
# Pyodide has no timers or threads, and is not as fast as a grader. Its host stops it.
IS_TIMED = sys.platform != "emscripten"


class OutOfTime(BaseException):
    """Not an Exception, so that an answer's own `except Exception` lets it through."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise OutOfTime after this much processor time, which waiting does not use."""
    if not IS_TIMED:
        yield
        return
    on_main = threading.current_thread() is threading.main_thread()
    start = _by_signal if on_main and hasattr(signal, "SIGPROF") else _by_thread
    gc.freeze()  # or collecting a large notebook's garbage would count against it
    stop = start(seconds)
    try:
        yield
    finally:
        stop()
        gc.unfreeze()


def _by_signal(seconds: float) -> Callable[[], None]:
    def expire(*_: object) -> None:
        raise OutOfTime

    def stop() -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)

    before = signal.signal(signal.SIGPROF, expire)
    signal.setitimer(signal.ITIMER_PROF, seconds, AGAIN)
    return stop


def _by_thread(seconds: float) -> Callable[[], None]:
    """For Windows and for other threads, which no timer's signal reaches."""
    from ctypes import c_ulong, py_object, pythonapi

    target, done = c_ulong(threading.get_ident()), threading.Event()
    deadline = time.process_time() + seconds

    def watch() -> None:
        while not done.wait(AGAIN):
            if time.process_time() > deadline:
                pythonapi.PyThreadState_SetAsyncExc(target, py_object(OutOfTime))

    def stop() -> None:
        done.set()
        watcher.join()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    return stop

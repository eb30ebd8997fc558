"""Run chapters side by side, into the cache where Sphinx will then find them."""

import json
import os
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import fmean
from typing import Any

import joblib
import psutil
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn, JupyterCacheAbstract
from jupyter_cache.executors.utils import single_nb_execution
from myst_nb.core.config import NbParserConfig
from nbformat import NotebookNode
from sphinx.errors import SphinxError
from sphinx.util import logging
from tqdm import tqdm
from traitlets.config import Config

from gradbook.backends import devices
from gradbook.support import layout

CHAPTER_BYTES = 2**30  # the most that a chapter may use
# A container's limit, in cgroups 2 and 1. psutil sees only the whole machine.
MEMORY_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)
BAR = "Running chapters {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"
POLL = 0.2  # seconds. On Windows, Ctrl-C cannot end a wait that has no limit.

_cache_lock = threading.Lock()
_starting: set[Path] = set()  # nbclient cannot tidy up a kernel that dies as it starts


class ChapterError(SphinxError):
    """Stops the build, with or without -W."""

    category = "A chapter failed"


def execute(notebook: NotebookNode, **options: Any) -> Any:
    """Run a notebook in place, in a kernel of its own."""
    return single_nb_execution(
        notebook,
        # A kernel warns if its traffic is not encrypted.
        config=Config(KernelManager={"transport_encryption": "auto"}),
        skip_cells_with_tag="pytorch",  # the page is the same with PyTorch or without
        **options,
    )


def workers() -> int:
    """How many chapters this process has the cores and the memory for."""
    if os.environ.get("GRADBOOK_DEVICE") != "cpu" and not devices.gpu_trouble():
        return 1  # they would share the GPU's memory, and spoil each other's timings
    memory = psutil.virtual_memory().available
    for file in MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # there is none, or it says "max"
            memory = min(memory, int(file.read_text()))
    return max(1, min(joblib.cpu_count(), memory // CHAPTER_BYTES))


def expected_seconds(
    paths: list[Path], cache: JupyterCacheAbstract
) -> dict[Path, float]:
    """Longest first, by each one's last run here, or else by the book's benchmark."""
    known = {}
    with suppress(FileNotFoundError):
        recorded = json.loads((layout.results_folder() / "book.json").read_bytes())
        known = {name: run["seconds"] for name, run in recorded["chapters"].items()}
    for run in sorted(cache.list_cache_records(), key=lambda run: run.created):
        known[Path(run.uri).stem] = run.data["execution_seconds"]
    usual = fmean(known.values() or [1])
    seconds = {path: known.get(path.stem, usual) for path in paths}
    return dict(sorted(seconds.items(), key=lambda item: -item[1]))


def fill_cache(notebooks: dict[Path, NotebookNode], config: NbParserConfig) -> None:
    """Run those that the cache lacks. The first failure, or Ctrl-C, stops them all."""
    cache = get_cache(config.execution_cache_path)
    stale = [path for path in notebooks if not _is_cached(notebooks[path], cache)]
    if not stale:
        return
    seconds, count = expected_seconds(stale, cache), min(workers(), len(stale))
    log = logging.getLogger(__name__)
    log.info(f"Chapters to run: {len(stale)}, {count} at a time.")
    jobs: dict[Future[float], Path] = {}
    # disable=None: a log file gets a line for each chapter, and no bar.
    bar = tqdm(total=sum(seconds.values()), bar_format=BAR, smoothing=0, disable=None)
    with bar, _pool(count, jobs) as pool:
        for path in seconds:
            jobs[pool.submit(_run, path, notebooks[path], config, cache)] = path
        while jobs:
            for job in wait(jobs, POLL, FIRST_COMPLETED).done:
                path = jobs.pop(job)
                if error := job.exception():
                    raise ChapterError(f"{path}\n{type(error).__name__}: {error}")
                with bar.external_write_mode():
                    log.info(f"{path.stem}: Executed notebook in {job.result():.1f} s")
                bar.update(min(seconds[path], bar.total - bar.n))  # sums are rounded


def _is_cached(notebook: NotebookNode, cache: JupyterCacheAbstract) -> bool:
    try:
        cache.match_cache_notebook(notebook)
    except KeyError:
        return False
    return True


def _run(
    path: Path,
    notebook: NotebookNode,
    config: NbParserConfig,
    cache: JupyterCacheAbstract,
) -> float:
    """Run one and cache it, in a thread, where Ctrl-C cannot leave half a record."""
    _starting.add(path)
    try:
        result = execute(
            notebook,
            cwd=str(path.parent),
            timeout=config.execution_timeout,
            allow_errors=config.execution_allow_errors,
            on_notebook_start=lambda notebook: _starting.discard(path),
        )
    finally:
        _starting.discard(path)
    if result.err:
        raise result.err
    run = CacheBundleIn(notebook, str(path), data={"execution_seconds": result.time})
    with _cache_lock:
        cache.cache_notebook_bundle(run, check_validity=False, overwrite=True)
    return result.time


@contextmanager
def _pool(count: int, jobs: dict[Future[float], Path]) -> Iterator[ThreadPoolExecutor]:
    """Threads that wait on kernels. At the end, unfinished jobs' kernels are killed."""
    pool, this = ThreadPoolExecutor(count), psutil.Process()
    others = set(this.children(recursive=True))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        while busy := [job for job in jobs if not job.done()]:
            ours = set(this.children(recursive=True)) - others
            for process in () if _starting else ours:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            wait(busy, POLL)

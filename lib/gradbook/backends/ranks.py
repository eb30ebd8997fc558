"""The processes of an MPI job: who takes which rows, and how they add up and fail."""

import atexit
import os
import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any

import numpy as np

from gradbook.arrays import Array, to_host
from gradbook.backends import devices

EXITED = "gradbook-rank-{}-has-exited"  # a name that the launcher keeps for us
PATIENCE = 0.5  # seconds between asking whether a late rank has exited


class DisagreementError(ValueError):
    """The ranks were not given the same job. Every rank raises this together."""


class Team:
    """One rank's view of the job.

    If the data is `sharded`, this rank holds `rows` of it, and the whole is the ranks'
    shards end to end. Otherwise every rank holds the same `rows`.
    """

    def __init__(self, comm: Any, rows: int, sharded: bool) -> None:
        self.comm, self.rows, self.sharded = comm, rows, sharded
        counts = comm.allgather(rows)
        self.first = sum(counts[: comm.rank]) if sharded else 0
        self.all_rows = sum(counts) if sharded else rows

    def share(self, batch: Array) -> Array:
        """Which places in a batch are this rank's."""
        if not self.sharded:
            return np.arange(self.comm.rank, len(batch), self.comm.size)
        return np.flatnonzero((self.first <= batch) & (batch < self.first + self.rows))

    def add_up(self, message: Array) -> None:
        """Replace every rank's `message` with the sum of them all."""
        from mpi4py import MPI

        on_host = to_host(message)  # so that any MPI will do, even one unaware of GPUs
        self.comm.Allreduce(MPI.IN_PLACE, on_host)
        if on_host is not message:
            message[...] = devices.to_device(on_host, "gpu")

    def joined(self, part: Array) -> Array:
        """Every rank's `part`, end to end."""
        return np.concatenate(self.comm.allgather(to_host(part)))

    def require_same(self, facts: dict[str, object]) -> None:
        """Ranks that differ would wait for ever, or train different networks."""
        first, *others = self.comm.allgather(facts)
        for rank, theirs in enumerate(others, start=1):
            if names := [name for name in first if theirs[name] != first[name]]:
                hint = " If each holds its own rows, pass sharded=True."
                raise DisagreementError(
                    f"rank {rank} differs from rank 0 in: {', '.join(names)}. Every "
                    "rank must make the same call, with the same rate at every step."
                    + (hint if "the data" in names else "")
                )


@contextmanager
def working_together(comm: Any, raised_by_all: tuple[type, ...]) -> Iterator[None]:
    """Share out this machine's cores, and end the job if this rank fails alone."""
    from mpi4py import MPI
    from threadpoolctl import ThreadpoolController

    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise TypeError(
            f"comm must be a communicator, such as MPI.COMM_WORLD: {comm!r}"
        )
    _require_one_job(MPI)
    try:
        _wait_for_all(comm)
        here = comm.Split_type(MPI.COMM_TYPE_SHARED)
        blas = ThreadpoolController().select(user_api="blas")
        threads = [pool["num_threads"] for pool in blas.info()]
        share = fair_share(here.allgather(allowed_cores()), here.rank)
        here.Free()
        with blas.limit(limits=min([share, *threads])):
            yield
    except BaseException as error:
        if comm.size > 1 and not isinstance(error, (DisagreementError, *raised_by_all)):
            traceback.print_exc()
            _abort(f"Rank {MPI.COMM_WORLD.rank} failed")
        raise


def fair_share(cores: list[set[int]], rank: int) -> int:
    """A rank's number of threads, if the ranks that may use a core split it evenly."""
    users = Counter(core for allowed in cores for core in allowed)
    return max(1, int(sum(Fraction(1, users[core]) for core in cores[rank])))


def allowed_cores() -> set[int]:
    """Those that the scheduler and the launcher let this process use."""
    if sys.platform == "linux":
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def _require_one_job(MPI: Any) -> None:
    """Under another MPI's launcher, every rank would train alone, as rank 0."""
    started = os.environ.get("PMI_SIZE") or os.environ.get("OMPI_COMM_WORLD_SIZE", "1")
    if MPI.COMM_WORLD.size == 1 < int(started):
        raise RuntimeError(
            f"{started} ranks were started, but each is alone: mpi4py loaded "
            f"{MPI.get_vendor()[0]}, and the launcher is another MPI's. Use that "
            "library's mpiexec, or set MPI4PY_LIBMPI to the launcher's own library."
        )


def _wait_for_all(comm: Any) -> None:
    """Wait for a rank that is slow, however slow, but not for one that has exited."""
    from mpi4py import MPI

    arrival, last_asked = comm.Ibarrier(), time.monotonic()
    while not arrival.Test():
        time.sleep(0.0005)
        if time.monotonic() > last_asked + PATIENCE:
            for rank in comm.group.Translate_ranks(None, MPI.COMM_WORLD.group):
                with suppress(MPI.Exception):  # no such name: it is still running
                    MPI.Lookup_name(EXITED.format(rank))
                    _abort(f"Rank {rank} exited while others waited for it in train")
            last_asked = time.monotonic()


@atexit.register
def _leave() -> None:
    """End the job after a crash, and leave word of any other exit.

    Python does not tell us the status of `sys.exit`, and finishing early is no fault
    unless somebody waits. A message could upset the program's own, and a name cannot.
    """
    MPI = sys.modules.get("mpi4py.MPI")
    running = MPI and MPI.Is_initialized() and not MPI.Is_finalized()
    if MPI and running and MPI.COMM_WORLD.size > 1:
        if hasattr(sys, "last_value"):  # an exception that nobody caught
            _abort(f"Rank {MPI.COMM_WORLD.rank} failed")
        with suppress(MPI.Exception):  # not every launcher keeps names
            MPI.Publish_name(EXITED.format(MPI.COMM_WORLD.rank), "yes")


def _abort(reason: str) -> None:
    from mpi4py import MPI

    try:
        print(f"{reason}, so the whole job ends.", file=sys.stderr, flush=True)
        sys.stdout.flush()
        time.sleep(0.2)  # the launcher drops what it has not yet passed on
    finally:
        MPI.COMM_WORLD.Abort(1)

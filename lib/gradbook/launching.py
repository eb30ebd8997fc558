"""Start an MPI job on this machine, from a notebook or from another program."""

import os
import shutil
import subprocess
import sys
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

JOINS_UP = "from mpi4py import MPI; assert MPI.COMM_WORLD.size == 2, 'ranks are apart'"
# Like MPICH, Open MPI is to start any number of ranks, unbound, as any user: Colab's is
# root. Versions 4 and 5 name the settings differently.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}


def launchers() -> list[str]:
    """Every `mpiexec` that might serve this Python's mpi4py, its own first."""
    schemes = [sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")]
    folders = [sysconfig.get_path("scripts", s) for s in schemes] + os.get_exec_path()
    found = filter(None, (shutil.which("mpiexec", path=f) for f in folders))
    return list(dict.fromkeys(found)) if find_spec("mpi4py") else []


def mpiexec() -> str | None:
    """The first launcher whose ranks find each other, if there is one.

    Under another MPI's launcher, each rank would run alone, as rank 0 of 1.
    """
    return next((each for each in launchers() if not _trouble(each)), None)


def launch(ranks: int, *arguments: object, timeout: int = 600, **variables: str) -> str:
    """Run `mpiexec -n RANKS python ARGUMENTS...`, and return what it printed.

    `variables` join the ranks' environment. A job that fails, or that is still running
    after `timeout` seconds, raises ChildProcessError with all of its output.
    """
    if not (launcher := mpiexec()):
        tried = "".join(f"\n\n{each}: {_trouble(each)}" for each in launchers())
        raise FileNotFoundError(
            f"There is no working MPI here. Run: pip install mpi4py mpich{tried}"
        )
    return _run(launcher, ranks, arguments, timeout, variables)


@cache
def _trouble(launcher: str) -> str:
    try:
        _run(launcher, 2, ("-c", JOINS_UP), 60, {})
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return ""


def _run(
    launcher: str,
    ranks: int,
    arguments: tuple[object, ...],
    timeout: int,
    variables: dict[str, str],
) -> str:
    # Left to itself, mpi4py may load the system's library, and not the launcher's.
    folder = Path(launcher).resolve().parent.parent / "lib"
    library = {"MPI4PY_LIBMPI": str(folder)} if any(folder.glob("libmpi.*")) else {}
    limit = {"MPIEXEC_TIMEOUT": str(timeout)}
    job = subprocess.run(
        [launcher, "-n", str(ranks), sys.executable, *map(str, arguments)],
        env=OPEN_MPI | library | dict(os.environ) | limit | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout + 10,  # in case the launcher itself is stuck
    )
    # MPICH's launcher sometimes exits with 0 after it has ended a job that overran.
    if job.returncode or "APPLICATION TIMED OUT" in job.stdout + job.stderr:
        raise ChildProcessError(
            f"the job ended with status {job.returncode}:\n{job.stdout}{job.stderr}"
        )
    return job.stdout

"""The main CPU races again, with every contender held to AVX2."""

import os
import subprocess
import sys
from pathlib import Path

# Each library reads its own variable as it loads, so the races need a new process.
VARIABLES = {
    "NUMBA_CPU_NAME": "haswell",
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "RECORD_PREFIX": "avx2-",
}
RACES = ["cpu.py", "--only", "train", "train-shapes", "fit-images"], ["deep.py"]

if __name__ == "__main__":
    for race in RACES:
        subprocess.run(
            [sys.executable, *race],
            cwd=Path(__file__).parent,
            env=os.environ | VARIABLES,
            check=True,
        )

"""Store a benchmark's figures with the date and the machine that gave them."""

import json
import os
import platform
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info


def record(name: str, figures: dict[str, Any]) -> None:
    """Print the figures, and write them to results/<name>.json."""
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    machine = {
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "blas": f"{blas['internal_api']} {blas.get('architecture', '')}",
    }
    text = json.dumps(
        {"date": str(date.today()), "machine": machine} | figures, indent=1
    )
    print(text)
    name = os.getenv("RECORD_PREFIX", "") + name
    (Path(__file__).parent / "results" / f"{name}.json").write_text(text + "\n")

import os
import subprocess
import sys

import hardware

SCRIPT = """
import resource, numpy as np, gradbook as gb
from gradbook import layers as nn

def faults(step):
    seen.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
    return 0.01

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()

net = gb.Model([nn.Linear(2, 1000), *[nn.ReLU()] * 80, nn.Linear(1000, 2)])
X, y, seen = np.ones((4000, 2)), np.zeros(4000, int), []
before = resident()
gb.train(net, X, y, gb.SGD(faults), batch_size=500)
print(max(np.diff(seen)), max(np.diff(seen)[-4:]), resident() - before)
"""


def test_later_steps_reuse_the_first_ones_memory_which_is_then_given_back():
    variables = os.environ | {"PYTHONPATH": str(hardware.LIB)}
    variables["NUMBA_DISABLE_JIT"] = "1"  # LLVM, once loaded, would count as kept
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=variables)
    first, later, kept = map(int, printed.split())
    assert later < first / 10
    assert kept < 80e6  # a step takes 160 MB

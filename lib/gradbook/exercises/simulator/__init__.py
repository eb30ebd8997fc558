"""A GPU simulator for kernels written in Python, with the names of Numba's CUDA.

It names races, missing barriers and reads out of bounds, and counts memory traffic.
"""

from gradbook.exercises.simulator.device import Traffic, cuda
from gradbook.exercises.simulator.faults import KernelError

__all__ = ["KernelError", "Traffic", "cuda"]

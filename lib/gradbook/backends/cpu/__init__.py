"""The tuned paths on the CPU. The only place that imports Numba."""

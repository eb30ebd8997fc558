"""The tuned path on the GPU: fused kernels in a CUDA graph."""

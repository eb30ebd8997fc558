"""Questions that students answer in words, and that people mark."""

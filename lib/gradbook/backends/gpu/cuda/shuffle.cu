// The reductions of reduce.cu for one warp, whose threads can swap values directly.
__device__ T from_partner(T x, int distance) { return __shfl_xor_sync(~0u, x, distance); }

__device__ T sum_of_all(T x) {
  for (int half = THREADS / 2; half > 0; half /= 2) x += from_partner(x, half);
  return x;
}

__device__ T max_of_all(T x) {
  for (int half = THREADS / 2; half > 0; half /= 2) x = maximum(x, from_partner(x, half));
  return x;
}

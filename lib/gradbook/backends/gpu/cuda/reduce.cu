// Combine one value from each thread of a block, and give every thread the result.
template <typename Combine>
__device__ T reduce(T value, Combine combine) {
  __shared__ T values[THREADS];
  int t = threadIdx.x;
  values[t] = value;
  __syncthreads();  // everyone has written
  for (int half = THREADS / 2; half > 0; half /= 2) {
    if (t < half) values[t] = combine(values[t], values[t + half]);
    __syncthreads();  // this round is over
  }
  T result = values[0];
  __syncthreads();  // everyone has read, so the next call may write
  return result;
}

__device__ T sum_of_all(T x) { return reduce(x, [](T a, T b) { return a + b; }); }
__device__ T max_of_all(T x) {
  return reduce(x, [](T a, T b) { return maximum(a, b); });
}

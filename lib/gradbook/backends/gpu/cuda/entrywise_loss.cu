// The same for a loss that is a sum of one term for each output.
__device__ T row_loss(T* row, Index K, const Target* targets, Index sample) {
  T sum = 0;
  for (Index k = threadIdx.x; k < K; k += THREADS) {
    T z = row[k], y = targets[sample * K + k], J;
    FORMULA  // sets J and row[k] from z and y
    sum += J;
  }
  return sum_of_all(sum);
}

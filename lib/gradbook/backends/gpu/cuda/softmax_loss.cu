// Turn a row of K logits into its error, in place, and return its loss.
// The threads of a block share the row: thread t owns entries t, t + THREADS, ...
__device__ T row_loss(T* z, Index K, const Index* labels, Index sample) {
  Index y = labels[sample];
  T top = z[threadIdx.x < K ? threadIdx.x : 0], sum = 0, J = 0;
  for (Index k = threadIdx.x; k < K; k += THREADS) top = maximum(top, z[k]);
  top = max_of_all(top);
  for (Index k = threadIdx.x; k < K; k += THREADS) sum += exp(z[k] - top);
  T log_sum = log(sum_of_all(sum));
  for (Index k = threadIdx.x; k < K; k += THREADS) {
    T log_p = z[k] - top - log_sum;
    z[k] = exp(log_p) - (k == y);
    if (k == y) J = -log_p;
  }
  return sum_of_all(J);
}

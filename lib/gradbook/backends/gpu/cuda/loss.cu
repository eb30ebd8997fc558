// From the last product to each row's loss J and error delta / B. One block a row.
extern "C" __global__ void loss(
    const T* product, Index parts, const T* bias, Index K,
    const Target* y, const T* sample_weight, T* delta, double* losses) {
  Index B = gridDim.x, row = blockIdx.x;
  T* z = delta + row * K;
  for (Index k = threadIdx.x; k < K; k += THREADS)
    z[k] = whole<32>(product, parts, B * K, row * K + k) + bias[k];
  __syncthreads();
  T J = row_loss(z, K, y, row);
  T weight = sample_weight ? sample_weight[row] : 1;
  for (Index k = threadIdx.x; k < K; k += THREADS) z[k] = weight * z[k] / B;
  if (threadIdx.x == 0) losses[row] += weight * J;
}

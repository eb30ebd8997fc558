// From the last product to each row's loss J and error delta / B. One block a row.
extern "C" __global__ void loss(
    const T* product, Index parts, const T* bias, Index K,
    const Target* y, const T* sample_weight, const Index* order,
    const Index* cursor, Index offset, Index batch_size, T* delta, T* losses) {
  Index B = gridDim.x, row = blockIdx.x;
  Index place = (*cursor + offset) * batch_size + row, sample = order[place];
  T* z = delta + row * K;
  for (Index k = threadIdx.x; k < K; k += THREADS)
    z[k] = whole<32>(product, parts, B * K, row * K + k) + bias[k];
  __syncthreads();
  T J = row_loss(z, K, y, sample);
  T weight = sample_weight ? sample_weight[sample] : 1;
  for (Index k = threadIdx.x; k < K; k += THREADS) z[k] = weight * z[k] / B;
  if (threadIdx.x == 0) losses[place] = weight * J;
}

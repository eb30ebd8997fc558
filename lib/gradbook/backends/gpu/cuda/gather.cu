// stage = X[rows], converted. The threads with one threadIdx.y share a row.
extern "C" __global__ void gather(
    const Data* __restrict__ X, Index stride, const Index* rows, Index count,
    Index width, Staged* __restrict__ stage, Index pitch) {
  Index n = Index(blockIdx.x) * blockDim.y + threadIdx.y;
  if (n >= count) return;
  const Data* row = X + rows[n] * stride;
#pragma unroll 4
  for (Index k = threadIdx.x; k < width; k += blockDim.x)
    stage[n * pitch + k] = row[k];
}

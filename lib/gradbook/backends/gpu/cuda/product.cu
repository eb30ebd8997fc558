// C = A B, for A of M x K and B of K x N. A block of 16 x 16 threads makes one tile
// of C, and each thread makes ROWS x COLUMNS entries of that tile.
constexpr int SIDE = 16, DEPTH = 32;
constexpr int HEIGHT = SIDE * ROWS, WIDTH = SIDE * COLUMNS;

// Copy a DEPTH x SPAN piece of a factor to shared memory, with zeros past its edges.
// Neighbouring threads read neighbouring addresses, however the factor is stored.
template <int SPAN, bool ALONG_K>
__device__ void load(T tile[][SPAN + 4], const T* factor, Index first, Index size,
                     Index k0, Index K) {
#pragma unroll
  for (int round = 0; round < DEPTH * SPAN / (SIDE * SIDE); round++) {
    int e = round * SIDE * SIDE + threadIdx.x;
    int k = ALONG_K ? e % DEPTH : e / SPAN, s = ALONG_K ? e / DEPTH : e % SPAN;
    Index at = ALONG_K ? (first + s) * K + k0 + k : (k0 + k) * size + first + s;
    tile[k][s] = first + s < size && k0 + k < K ? factor[at] : 0;
  }
}

// A small C has too few tiles to fill the card, so the sum over k is split too:
// blockIdx.y says which part this block does, and the next kernel adds the parts.
extern "C" __global__ void product(
    const T* A, const T* B, Index M, Index N, Index K, Index part_depth,
    T* C, T* row_sums, Index part_size) {
  __shared__ __align__(16) T a[DEPTH][HEIGHT + 4];  // + 4 spreads out the memory banks
  __shared__ __align__(16) T b[DEPTH][WIDTH + 4];
  Index across = (N + WIDTH - 1) / WIDTH, part = blockIdx.y;
  Index top = blockIdx.x / across * HEIGHT, left = blockIdx.x % across * WIDTH;
  int i0 = threadIdx.x / SIDE * ROWS, j0 = threadIdx.x % SIDE * COLUMNS;
  bool sums_a_row = row_sums && left == 0 && threadIdx.x < HEIGHT;
  T c[ROWS][COLUMNS] = {}, row_sum = 0;

  Index end = (part + 1) * part_depth;
  for (Index k0 = part * part_depth; k0 < end && k0 < K; k0 += DEPTH) {
    load<HEIGHT, A_ALONG_K>(a, A, top, M, k0, K);
    load<WIDTH, B_ALONG_K>(b, B, left, N, k0, K);
    __syncthreads();  // the tiles are complete
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
      for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++) c[i][j] += a[k][i0 + i] * b[k][j0 + j];
    if (sums_a_row)  // with A = delta transposed, this is the gradient of a bias
      for (int k = 0; k < DEPTH; k++) row_sum += a[k][threadIdx.x];
    __syncthreads();  // nobody still reads the tiles
  }

#pragma unroll
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++)
      if (top + i0 + i < M && left + j0 + j < N)
        C[part * part_size + (top + i0 + i) * N + left + j0 + j] = c[i][j];
  if (sums_a_row && top + threadIdx.x < M)
    row_sums[part * part_size + top + threadIdx.x] = row_sum;
}

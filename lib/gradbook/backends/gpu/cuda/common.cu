// Every kernel starts with this file. T is float or double.
typedef long long Index;  // what a Python int arrives as

// Unlike fmax and fmin, these pass NaN on, as NumPy's do.
__device__ T maximum(T a, T b) { return a > b || a != a ? a : b; }
__device__ T minimum(T a, T b) { return a < b || a != a ? a : b; }
__device__ T ndtr(T z) { return normcdf(z); }

// This thread's number in the whole grid.
__device__ Index thread_number() {
  return Index(blockIdx.x) * blockDim.x + threadIdx.x;
}

// Entry i of a product that was computed in parts, each of `size` entries.
// Asking for several parts at once means waiting for memory less often.
template <int AT_ONCE = 4>
__device__ T whole(const T* parts, Index count, Index size, Index i) {
  T sum = 0;
  for (int first = 0; first < count; first += AT_ONCE)
#pragma unroll
    for (int k = 0; k < AT_ONCE; k++)
      sum += first + k < count ? parts[(first + k) * size + i] : 0;
  return sum;
}

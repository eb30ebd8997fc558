// A = f(Z) and f'(Z), where Z is the product plus the bias. One thread for each entry.
extern "C" __global__ void activate(
    const T* product, Index parts, const T* bias, Index size, Index width,
    T* A, T* slope) {
  Index i = thread_number();
  if (i >= size) return;
  T z = whole(product, parts, size, i) + bias[i % width];
  FORMULA  // sets A[i] and slope[i] from z
}

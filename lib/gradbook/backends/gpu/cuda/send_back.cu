// A hidden layer's error: the product, times the slope that `activate` kept.
extern "C" __global__ void send_back(
    const T* product, Index parts, const T* slope, Index size, T* delta) {
  Index i = thread_number();
  if (i < size) delta[i] = whole(product, parts, size, i) * slope[i];
}

// Weight decay, the optimizer's rule and the next probe. One thread for each parameter.
extern "C" __global__ void update(
    const T* gradient, Index parts, Index size, Index weight_count, T weight_decay,
    Index B, double* squares, const T* table, const Index* cursor, Index offset,
    T* thetas, T* points STATE) {
  Index i = thread_number(), t = *cursor + offset;
  if (i >= size) return;
  T theta = thetas[i], g = whole(gradient, parts, size, i), point;
  if (weight_decay != 0 && i < weight_count) {
    g += weight_decay * points[i];
    squares[i] += B * points[i] * points[i];  // for the penalty in the epoch's loss
  }
  FORMULA  // reads row t of the table, and sets theta, point and the state
  thetas[i] = theta;
  points[i] = point;
}

// Weight decay, the optimizer's rule and the next probe. One thread for each parameter.
extern "C" __global__ void update(
    const T* gradient, Index parts, Index size, Index weight_count, T weight_decay,
    Index B, double* penalties, const T* coefficients, T* thetas, T* points STATE) {
  Index i = thread_number();
  if (i >= size) return;
  T theta = thetas[i], g = whole(gradient, parts, size, i), point;
  if (weight_decay != 0 && i < weight_count) {
    g += weight_decay * points[i];
    penalties[i] += B * weight_decay / 2 * points[i] * points[i];  // for the epoch's loss
  }
  FORMULA  // reads this step's coefficients, and sets theta, point and the state
  thetas[i] = theta;
  points[i] = point;
}

// batch = X[rows], as T. One thread for each entry.
extern "C" __global__ void gather(
    const Data* X, const Index* order, const Index* cursor, Index offset,
    Index batch_size, Index count, Index width, T* batch) {
  const Index* rows = order + (*cursor + offset) * batch_size;
  Index i = thread_number();
  if (i < count * width) batch[i] = T(X[rows[i / width] * width + i % width]);
}

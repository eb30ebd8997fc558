// NumPy's PCG64 (O'Neill, 2014), so that dropout has the same masks as on the host.
// Its state moves by s -> m s + c, modulo 2^128. So do any number of moves together,
// with another m and c, and each thread can leap straight to its own place.
typedef unsigned long long Word;
struct Wide { Word high, low; };

__device__ Wide multiply_add(Wide a, Wide b, Wide c) {
  Word low = a.low * b.low + c.low;
  Word high = __umul64hi(a.low, b.low) + a.high * b.low + a.low * b.high + c.high;
  return {high + (low < c.low), low};
}

struct Move {
  Wide m, c;
  __device__ Wide operator()(Wide s) { return multiply_add(m, s, c); }
  __device__ Move after(Move first) { return {multiply_add(m, first.m, {}), (*this)(first.c)}; }
  __device__ Move repeated(Word times) {
    Move all = {{0, 1}, {}};
    for (Move power = *this; times; times /= 2, power = power.after(power))
      if (times % 2) all = power.after(all);
    return all;
  }
};

// The generator's float32 numbers from `first` to `first + count`. A move gives two.
extern "C" __global__ void uniform(const Wide* seed, Index first, Index count, float* u) {
  Move one = {{0x2360ED051FC65DA4, 0x4385DF649FCCF645}, seed[1]};
  Index threads = Index(gridDim.x) * blockDim.x, moves = first / 2 + thread_number();
  Move stride = one.repeated(threads);
  Wide s = one.repeated(moves + 1)(seed[0]);
  for (Index i = 2 * moves - first; i < count; i += 2 * threads, s = stride(s)) {
    Word mixed = s.high ^ s.low, turn = s.high >> 58;
    Word bits = mixed >> turn | mixed << (-turn % 64);
    if (i >= 0) u[i] = (unsigned(bits) >> 8) / float(1 << 24);
    if (i + 1 < count) u[i + 1] = unsigned(bits >> 40) / float(1 << 24);
  }
}

// A team of warps takes one row from the first product to the loss, and back again.
struct Team {
  const Job& job;
  int member, number;
  T *x, *sums, *slopes;  // in shared memory

  __device__ Team(const Job& job, T* shared) : job(job) {
    member = in_block() % job.team_size, number = in_block() / job.team_size;
    x = shared + number * job.team_memory;
    slopes = x + job.widest;
    sums = slopes + job.layers[job.depth - 1].slope;
  }

  // Call use(n, sum over k of x[k] M[k][n]) for each n < N. From x[filled] on, x is 1.
  // The team spreads across M's columns, in fours, and then shares out its K rows.
  template <typename Use>
  __device__ void times(int filled, T* M, int K, int N, int pitch, Use use) {
    constexpr int AT_ONCE = 16 / sizeof(T);
    int fours = (N + 3) / 4, bits = min(32 - __clz(fours - 1), 31 - __clz(job.team_size));
    int across = 1 << bits, down = job.team_size >> bits, group_bits = max(bits, 5);
    for (int start = 0; start < fours; start += across) {
      int q = start + (member & (across - 1));
      Four sum = {};
      for (int top = member >> bits; top < K && q < fours; top += AT_ONCE * down) {
        Four held[AT_ONCE] = {};
#pragma unroll
        for (int i = 0, k = top; i < AT_ONCE; i++, k += down)
          if (k < K) held[i] = four(M + k * pitch + 4 * q);
#pragma unroll
        for (int i = 0, k = top; i < AT_ONCE; i++, k += down)
          for (int j = 0; j < 4; j++) sum.at[j] += (k < filled ? x[k] : 1) * held[i].at[j];
      }
      for (int distance = across; distance < THREADS; distance *= 2)
        for (int j = 0; j < 4; j++) sum.at[j] += from_partner(sum.at[j], distance);
      if (q < fours && threadIdx.x < across)
        four(sums + 4 * ((member >> group_bits) * fours + q)) = sum;
    }
    __syncthreads();  // the sums are there, and x is free
    for (int n = member; n < N; n += job.team_size)
      use(n, whole(sums, job.team_size >> group_bits, 4 * fours, n));
    __syncthreads();  // the new x is complete
  }

  // Returns the row's loss, and leaves its error delta / B in x.
  __device__ T forward(int row, int sample, int B) {
    constexpr bool LABELS = Target(0.5) == 0;  // asked for now, to be here when needed
    Target label = LABELS ? job.y[sample] : 0;
    T weight = job.sample_weight ? job.sample_weight[sample] : 1, J = 0;
    for (int l = 0; l < job.depth; l++) {
      const Layer &layer = job.layers[l], &next = job.layers[min(l + 1, job.depth - 1)];
      int K = l == 0 ? layer.wide / INPUTS : layer.inputs + 1;
      T* M = l == 0 ? job.parts + row * K * layer.tall : layer.WT;
      times(l == 0 ? 0 : layer.inputs, M, K, layer.units, layer.tall, [&](int n, T z) {
        if (l + 1 == job.depth) x[n] = z;
        else {
          T& slope = slopes[layer.slope + n];
          ACTIVATION  // sets x[n] and slope from z
          next.A[row * next.wide + n] = x[n];
        }
      });
    }
    const Layer& last = job.layers[job.depth - 1];
    if (member < THREADS) {  // one warp
      J = weight * row_loss(x, last.units, LABELS ? &label : job.y, LABELS ? 0 : sample);
      for (int k = member; k < last.units; k += THREADS)
        last.delta[row * last.tall + k] = x[k] = weight * x[k] / B;
    }
    __syncthreads();  // the error is complete
    return J;
  }

  __device__ void backward(int row) {
    for (int l = job.depth - 1; l > 0; l--) {
      const Layer &layer = job.layers[l], &before = job.layers[l - 1];
      times(layer.units, layer.W, layer.units, layer.inputs, layer.wide, [&](int n, T sent) {
        before.delta[row * before.tall + n] = x[n] = sent * slopes[before.slope + n];
      });
    }
  }
};

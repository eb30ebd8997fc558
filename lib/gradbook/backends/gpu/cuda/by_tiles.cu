// One block's tile of a layer: UNITS x INPUTS weights, with their optimizer's state.
// They stay in its threads' registers. Entry e is input e / UNITS of unit e % UNITS.
constexpr int AREA = UNITS * INPUTS, EACH = AREA / BLOCK;
constexpr int PITCH = INPUTS + 4;  // + 4 spreads out the memory banks

// Copy a band of WIDTH columns to shared memory, with many requests under way at once.
template <int WIDTH>
__device__ void fetch(T* band, int pitch, T* source, int source_pitch, int rows) {
  constexpr int ACROSS = WIDTH / 4, DOWN = BLOCK / ACROSS, AT_ONCE = 32 / sizeof(T);
  int column = in_block() % ACROSS * 4;
  for (int top = in_block() / ACROSS; top < rows; top += AT_ONCE * DOWN) {
    Four held[AT_ONCE];
#pragma unroll
    for (int i = 0, n = top; i < AT_ONCE; i++, n += DOWN)
      if (n < rows) held[i] = four(source + n * source_pitch + column);
#pragma unroll
    for (int i = 0, n = top; i < AT_ONCE; i++, n += DOWN)
      if (n < rows) four(band + n * pitch + column) = held[i];
  }
}

struct Tile {
  const Job& job;
  T *a, *next_a, *scratch;  // in shared memory: bands of the layer's inputs, and all else
  int l = 0, top, left;
  T thetas[EACH], points[EACH], states[EACH][MOST_STATE];

  __device__ Tile(const Job& job, T* shared) : job(job), a(shared) {
    next_a = a + (job.bands - 1) * job.rows_at_once * PITCH;
    scratch = next_a + job.rows_at_once * PITCH;
    while (l + 1 < job.depth && blockIdx.x >= job.layers[l + 1].first_tile) l++;
    int number = blockIdx.x - layer().first_tile, across = layer().wide / INPUTS;
    top = number / across * UNITS, left = number % across * INPUTS;
  }

  __device__ const Layer& layer() { return job.layers[l]; }
  __device__ int unit(int i) { return top + (i * BLOCK + in_block()) % UNITS; }
  __device__ int input(int i) { return left + (i * BLOCK + in_block()) / UNITS; }
  __device__ bool exists(int i) {
    return unit(i) < layer().units && input(i) <= layer().inputs;
  }
  __device__ int place(int i) {
    if (input(i) == layer().inputs) return layer().biases + unit(i);
    return layer().weights + unit(i) * layer().inputs + input(i);
  }

  __device__ void load() {
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      T &theta = thetas[i], &point = points[i], *state = states[i];
      theta = exists(i) ? job.theta[place(i)] : 0;
      for (int s = 0; s < STATE; s++) state[s] = exists(i) ? job.state[s][place(i)] : 0;
      PROBE  // sets point
    }
  }

  __device__ void store() {
#pragma unroll
    for (int i = 0; i < EACH; i++)
      if (exists(i)) {
        job.theta[place(i)] = thetas[i];
        for (int s = 0; s < STATE; s++) job.state[s][place(i)] = states[i][s];
      }
  }

  // A later layer's weights are few enough for every block to read.
  __device__ void publish() {
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      layer().W[unit(i) * layer().wide + input(i)] = points[i];
      layer().WT[input(i) * layer().tall + unit(i)] = points[i];
    }
  }

  // A batch's inputs do not depend on the weights, so they can be fetched early.
  __device__ void look_ahead(int first, int B) {
    if (l == 0 && job.bands == 2)
      fetch<INPUTS>(next_a, PITCH, layer().A + first * layer().wide + left, layer().wide, B);
  }

  // The first layer's weights are too many. Each tile finds its own part of Z = A W^T.
  __device__ void multiply(int first, int B) {
    const int wide = layer().wide, tall = layer().tall, across = wide / INPUTS;
#pragma unroll
    for (int i = 0; i < EACH; i++) scratch[i * BLOCK + in_block()] = points[i];
    T* free = a;
    a = next_a, next_a = free;
    for (int done = 0; done < B; done += job.rows_at_once) {
      int rows = min(job.rows_at_once, B - done), gap = (rows + STRIP - 1) / STRIP;
      if (job.bands == 1 || first == 0)
        fetch<INPUTS>(a, PITCH, layer().A + (first + done) * wide + left, wide, rows);
      __syncthreads();  // the band and the weights are complete
      int u = in_block() % (UNITS / 4) * 4;
      for (int n = in_block() / (UNITS / 4); n < gap; n += BLOCK / (UNITS / 4)) {
        Four z[STRIP] = {};  // four units of the rows n, n + gap, n + 2 gap...
#pragma unroll 4
        for (int k = 0; k < INPUTS; k += 4) {
          Four x[STRIP], w[4];
          for (int i = 0; i < STRIP; i++) x[i] = four(a + (n + i * gap) * PITCH + k);
          for (int d = 0; d < 4; d++) w[d] = four(scratch + (k + d) * UNITS + u);
          for (int d = 0; d < 4; d++)
            for (int i = 0; i < STRIP; i++)
              for (int j = 0; j < 4; j++) z[i].at[j] += x[i].at[d] * w[d].at[j];
        }
#pragma unroll
        for (int i = 0; i < STRIP; i++) {
          int part = (done + n + i * gap) * across + left / INPUTS;
          if (n + i * gap < rows) four(job.parts + part * tall + top + u) = z[i];
        }
      }
      if (done + rows < B) __syncthreads();  // nobody still reads this band
    }
  }

  // This tile of the gradient, delta^T A, and the optimizer's step. Returns the penalty.
  __device__ T learn(int first, int B, const T* table_row) {
    constexpr int PATCHES = AREA / 16, GROUPS = BLOCK / PATCHES;  // each takes some rows
    const int wide = layer().wide, tall = layer().tall, group = in_block() / PATCHES;
    int u = in_block() % (UNITS / 4) * 4, k = in_block() % PATCHES / (UNITS / 4) * 4;
    T coefficients[COEFFICIENTS], penalty = 0;
    for (int c = 0; c < COEFFICIENTS; c++) coefficients[c] = table_row[c];
    Four patch[4] = {};
    for (int done = 0; done < B; done += job.rows_at_once) {
      int rows = min(job.rows_at_once, B - done), start = done + (l == 0) * first;
      fetch<UNITS>(scratch, UNITS, layer().delta + done * tall + top, tall, rows);
      if (l > 0 || rows < B)  // or else `multiply` has left it there
        fetch<INPUTS>(a, PITCH, layer().A + start * wide + left, wide, rows);
      __syncthreads();  // both bands are complete
#pragma unroll 4
      for (int n = group; n < rows; n += GROUPS) {
        Four x = four(a + n * PITCH + k), delta = four(scratch + n * UNITS + u);
        for (int i = 0; i < 4; i++)
          for (int j = 0; j < 4; j++) patch[i].at[j] += x.at[i] * delta.at[j];
      }
      __syncthreads();  // nobody still reads the bands
    }
    for (int i = 0; i < 4; i++) four(scratch + group * AREA + (k + i) * UNITS + u) = patch[i];
    __syncthreads();  // every group's sum is there
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      T &theta = thetas[i], &point = points[i], *state = states[i], g = 0;
      for (int part = 0; part < GROUPS; part++) g += scratch[part * AREA + i * BLOCK + in_block()];
      if (!exists(i)) continue;
      if (input(i) < layer().inputs && job.weight_decay != 0) {
        g += job.weight_decay * point;
        penalty += job.weight_decay / 2 * point * point;
      }
      RULE  // sets theta, point and the state
    }
    return penalty;
  }
};

// What the resident kernel is told. resident.py fills it in, and chooses the macros.
// A layer's bias counts as one more weight, whose input is always 1.
struct Layer {
  int inputs, units;
  int wide, tall;       // inputs + 1 and units, rounded up to whole tiles
  int first_tile;       // the block that owns it
  int weights, biases;  // where they lie in theta
  int slope;            // where f'(z) lies in a team's memory
  T *A, *delta;         // a batch's inputs and errors: B x wide, and B x tall
  T *W, *WT;            // the probe, tall x wide, and its transpose
};

struct Job {
  int depth, tiles, batch_size;
  int rows_at_once;  // of a batch, in shared memory
  int bands;         // 2 if there is room for all of the next batch's too, and else 1
  int team_size, team_memory, widest;
  T weight_decay;
  T *theta, *state[MOST_STATE];
  T* parts;  // of the first layer's product: B x (tiles across) x tall
  const T *table, *sample_weight;
  const Target* y;
  double* totals;  // of the loss, one for each thread
  unsigned* arrivals;
  Layer layers[MOST_LAYERS];
};

constexpr int BLOCK = THREADS * WARPS;
__device__ int in_block() { return threadIdx.y * THREADS + threadIdx.x; }

// Four neighbours, which one instruction can move.
struct __align__(16) Four { T at[4]; };
__device__ Four& four(T* first) { return *(Four*)first; }

// Many steps in one launch. The blocks share out first the weights, then the rows.
extern __shared__ Four memory[];

extern "C" __global__ void __launch_bounds__(BLOCK)
resident(const __grid_constant__ Job job, Index rows) {
  Tile tile(job, memory->at);
  Team team(job, tile.scratch);
  bool owner = blockIdx.x < job.tiles;
  int teams = BLOCK / job.team_size;
  unsigned expected = 0;
  double total = 0;
  if (owner) tile.load();

  for (int t = 0, first = 0; first < rows; t++, first += job.batch_size) {
    int B = min(job.batch_size, int(rows) - first);
    if (owner) tile.l == 0 ? tile.multiply(first, B) : tile.publish();
    meet(job.arrivals, expected, [] {});  // the first product and the weights are ready

    for (int top = blockIdx.x * teams; top < B; top += gridDim.x * teams) {
      int row = min(top + team.number, B - 1);  // a spare team repeats the last row
      T J = team.forward(row, first + row, B);
      team.backward(row);
      if (team.member == 0 && top + team.number < B) total += J;
    }
    int next = first + B, next_B = owner * min(B, int(rows) - next);
    meet(job.arrivals, expected, [&] { tile.look_ahead(next, next_B); });  // so are the errors

    if (owner) total += B * tile.learn(first, B, job.table + t * COEFFICIENTS);
  }
  if (owner) tile.store();
  job.totals[blockIdx.x * BLOCK + in_block()] += total;
}

// Two machine instructions. Whoever sees a block arrive also sees all that it wrote.
__device__ void arrive(unsigned* count) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(count) : "memory");
}

__device__ unsigned arrived(unsigned* count) {
  unsigned seen;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(count) : "memory");
  return seen;
}

// A barrier for all the blocks. It is safe only in a cooperative launch, which either
// puts every block on the card at once or refuses to start.
template <typename Work>
__device__ void meet(unsigned* arrivals, unsigned& expected, Work meanwhile) {
  expected += gridDim.x;
  __syncthreads();  // this block has done its part
  if (in_block() == 0) arrive(arrivals);
  meanwhile();
  if (in_block() == 0)
    while (arrived(arrivals) < expected) {}
  __syncthreads();  // so has every other
}

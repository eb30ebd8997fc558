// A barrier for all the blocks. It is safe only in a cooperative launch, which either
// puts every block on the card at once or refuses to start.
template <typename Work>
__device__ void meet(unsigned* arrivals, unsigned& expected, Work meanwhile) {
  expected += gridDim.x;
  __syncthreads();  // this block has done its part
  if (in_block() == 0) {
    __threadfence();  // and whoever sees it arrive will see what it wrote
    atomicAdd(arrivals, 1u);
  }
  meanwhile();
  if (in_block() == 0) {
    while (*(volatile unsigned*)arrivals < expected) __nanosleep(0);
    __threadfence();
  }
  __syncthreads();  // so has every other
}

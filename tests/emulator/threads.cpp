// The threads of a launch take turns. Each runs until it ends or has to wait, and it
// waits on a stack of its own. Blocks run one after another, unless the launch is
// cooperative: then each runs until it ends, or until it sleeps for the others.
#include "on_cpu.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <deque>
#include <vector>

dim3 threadIdx, blockIdx, blockDim, gridDim;
char* dynamic_shared;

namespace {
constexpr int STACK = 1 << 16, MOST_NAPS = 1000;
enum Wait { BLOCK, PARTNER, OTHER_BLOCKS, ENDED };

struct Fiber {
  jmp_buf place;  // swapcontext would make a system call
  bool started;
  Wait wait;
  int number;  // of its thread
};

struct Block {
  dim3 index;
  std::vector<char> shared;
  std::vector<Fiber*> waiting;
  double offered[2][1024];  // in shuffles. Two, so that one wait for each is enough
  int turn[1024], next;
};

std::deque<Fiber> fibers;
std::vector<Fiber*> idle;
jmp_buf scheduler;
Fiber* current;
Block* block;
int threads;
void (*thread_body)();

void become(int n) {
  threadIdx = {n % blockDim.x, n / blockDim.x % blockDim.y, n / blockDim.x / blockDim.y};
}

void pause_for(Wait wait) {
  current->wait = wait;
  if (!_setjmp(current->place)) _longjmp(scheduler, 1);
  become(current->number);
}

// A fiber starts one new thread after another, until one of them has to wait.
void fiber() {
  for (;; pause_for(ENDED))
    while (block->next < threads) become(current->number = block->next++), thread_body();
}

void resume(Fiber* f) {
  current = f;
  if (_setjmp(scheduler)) return;
  if (f->started) _longjmp(f->place, 1);
  f->started = true;
  ucontext_t start;
  getcontext(&start);
  int kind = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  // Staggered, or the tops of all the stacks would share one set of the cache.
  start.uc_stack = {mmap(0, STACK, PROT_READ | PROT_WRITE, kind, -1, 0), 0, STACK - fibers.size() % 32 * 64};
  makecontext(&start, fiber, 0);
  setcontext(&start);
}

bool resume_all(Wait wait) {
  bool any = false;
  for (Fiber* f : block->waiting)
    if (f->wait == wait) any = true, resume(f);
  return any;
}

// Run a block until it has ended, or sleeps. Return whether it has ended.
bool advance(Block& b) {
  block = &b, blockIdx = b.index, dynamic_shared = b.shared.data();
  while (b.next < threads) {
    if (idle.empty()) idle.push_back(&fibers.emplace_back());
    b.waiting.push_back(idle.back()), idle.pop_back();
    resume(b.waiting.back());
  }
  resume_all(OTHER_BLOCKS);
  do {
    while (resume_all(PARTNER)) {}
    for (Fiber* f : b.waiting)
      if (f->wait == OTHER_BLOCKS) return false;
  } while (resume_all(BLOCK));
  idle.insert(idle.end(), b.waiting.begin(), b.waiting.end());
  b.waiting.clear();
  return true;
}

long changes;  // by atomic operations. With none, a sleeper has nothing to wake for
}  // namespace

void __syncthreads() { pause_for(BLOCK); }
void let_blocks_run() { pause_for(OTHER_BLOCKS); }
void note_change() { changes++; }

double swap_with_lane(double value, int distance) {
  int n = current->number;
  double* offered = block->offered[block->turn[n] ^= 1];
  offered[n] = value;
  pause_for(PARTNER);
  return offered[n ^ distance];
}

bool run_blocks(void (*thread)(), const unsigned* shape) {
  thread_body = thread;
  gridDim = {shape[0], shape[1], shape[2]};
  blockDim = {shape[3], shape[4], shape[5]};
  threads = blockDim.x * blockDim.y * blockDim.z;
  size_t count = size_t(gridDim.x) * gridDim.y * gridDim.z;
  std::vector<Block> blocks(shape[7] ? count : 1);
  for (size_t n = 0; n < count;) {
    for (Block& b : blocks) {
      b.index = {n % gridDim.x, n / gridDim.x % gridDim.y, n / gridDim.x / gridDim.y};
      b.shared.assign(shape[6], 0xFF), b.next = 0, n++;  // NaN, as a float of any width
      memset(b.turn, 0, threads * sizeof(int));
    }
    for (int naps = 0, ended = 0; ended < blocks.size(); naps++) {
      long before = changes;
      ended = 0;
      for (Block& b : blocks) ended += advance(b);
      if (changes != before) naps = 0;
      if (naps > MOST_NAPS) return false;
    }
  }
  return true;
}

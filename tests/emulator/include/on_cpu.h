// CUDA's keywords and built-ins in plain C++. One that is missing is a compile error.
#ifndef ON_CPU_H
#define ON_CPU_H
#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <type_traits>
#include <utility>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __align__(n) __attribute__((aligned(n)))
#define __shared__ static  // blocks run one at a time, or else may not use it
#define __launch_bounds__(...)
#define __grid_constant__
#define __restrict__  // g++ cannot know that a thread has waited
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll

struct dim3 { unsigned x, y, z; };
extern dim3 threadIdx, blockIdx, blockDim, gridDim;
extern char* dynamic_shared;
void __syncthreads(), let_blocks_run(), note_change();
double swap_with_lane(double value, int distance);
bool run_blocks(void (*thread)(), const unsigned* shape);  // false if it would hang

template <class T> T __shfl_xor_sync(unsigned, T x, int distance) {
  static_assert(std::is_floating_point_v<T>);
  return swap_with_lane(x, distance);
}
inline void __threadfence() {}
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

template <class A, class B> auto min(A a, B b) { return b < a || a != a ? b : a; }
template <class A, class B> auto max(A a, B b) { return b > a || a != a ? b : a; }
template <class T> T normcdf(T z) { return erfc(-z * T(M_SQRT1_2)) / 2; }
inline float normcdff(float z) { return normcdf(z); }
template <class T> T atomicAdd(T* sum, T term) {
  note_change();
  return std::exchange(*sum, *sum + term);
}
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }

namespace emulator {
static char** arguments;

template <class... A, size_t... I> void call(void (*kernel)(A...), std::index_sequence<I...>) {
  kernel(*reinterpret_cast<A*>(arguments[I])...);
}
template <class... A> void call(void (*kernel)(A...)) {
  call(kernel, std::index_sequence_for<A...>());
}
template <class... A> int sizes(void (*)(A...), int* out) {
  ((*out++ = sizeof(A)), ...);
  return sizeof...(A);
}
}  // namespace emulator

#define EXPORT_KERNEL(kernel)                                                       \
  extern "C" int argument_sizes(int* out) { return emulator::sizes(kernel, out); } \
  extern "C" bool run_grid(const unsigned* shape, char** arguments) {              \
    emulator::arguments = arguments;                                               \
    return run_blocks([] { emulator::call(kernel); }, shape);                      \
  }
#endif

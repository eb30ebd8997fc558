// The part of cuBLAS that the library calls by itself. Each function calls Python.
typedef int Product(int itemsize, int flip_a, int flip_b, int m, int n, int k,
                    void* alpha, void* a, int pitch_a, long stride_a, void* b, int pitch_b,
                    long stride_b, void* beta, void* c, int pitch_c, long stride_c,
                    int count, void* stream, void* workspace);
extern "C" {
Product* product;
static void *stream, *workspace;

int cublasSetStream_v2(void*, void* new_stream) {
  stream = new_stream, workspace = 0;
  return 0;
}
int cublasSetWorkspace_v2(void*, void* memory, unsigned long) {
  workspace = memory;
  return 0;
}

#define PRODUCTS(LETTER, SIZE)                                                           \
  int cublas##LETTER##gemmStridedBatched(                                                \
      void*, int flip_a, int flip_b, int m, int n, int k, void* alpha, void* a, int lda, \
      long stride_a, void* b, int ldb, long stride_b, void* beta, void* c, int ldc,      \
      long stride_c, int count) {                                                        \
    return product(SIZE, flip_a, flip_b, m, n, k, alpha, a, lda, stride_a, b, ldb,       \
                   stride_b, beta, c, ldc, stride_c, count, stream, workspace);          \
  }                                                                                      \
  int cublas##LETTER##gemm_v2(void*, int flip_a, int flip_b, int m, int n, int k,        \
                              void* alpha, void* a, int lda, void* b, int ldb,           \
                              void* beta, void* c, int ldc) {                            \
    return product(SIZE, flip_a, flip_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c,  \
                   ldc, 0, 1, stream, workspace);                                        \
  }
PRODUCTS(S, 4)
PRODUCTS(D, 8)
}

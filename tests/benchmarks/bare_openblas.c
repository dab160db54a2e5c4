#include "tests/benchmarks/bare_loop.h"

#include <dlfcn.h>
#include <glib.h>

enum { ROW_MAJOR = 101, AS_IT_IS = 111 };

typedef void Gemm(int, int, int, int, int, int, float, const float *, int, const float *, int,
                  float, float *, int);

const double bare_rate = 1e8, bare_overhead = 2000;

static Gemm *gemm;

float *bare_place(float *values, size_t count) {
    (void)count;
    gemm = (Gemm *)dlsym(dlopen("libopenblas.so.0", RTLD_NOW), "cblas_sgemm");
    g_assert(gemm != NULL);
    return values;
}

void bare_multiply(int size, const float *a, const float *b, float *c) {
    gemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, size, size, size, 1, a, size, b, size, 0, c, size);
}

void bare_wait(void) {
}

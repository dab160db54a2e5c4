/* Prints the median seconds of OpenBLAS's sgemm on squares of a size, from a plain loop. */
#include "harness/base/host.h"
#include "reports/statistics.h"

#include <dlfcn.h>
#include <stdio.h>

enum { ROW_MAJOR = 101, AS_IT_IS = 111, SAMPLES = 15 };

typedef void Gemm(int, int, int, int, int, int, float, const float *, int, const float *, int,
                  float, float *, int);

int main(int argc, char **argv) {
    int size = argc == 2 ? (int)g_ascii_strtoll(argv[1], NULL, 10) : 0;
    Gemm *gemm = (Gemm *)dlsym(dlopen("libopenblas.so.0", RTLD_NOW), "cblas_sgemm");
    if (size <= 0 || gemm == NULL) {
        return 2;
    }
    size_t count = (size_t)size * (size_t)size;
    float *matrices[3];
    for (size_t operand = 0; operand < 3; operand++) {
        matrices[operand] = g_aligned_alloc(count, sizeof(float), 4096);
        for (size_t i = 0; i < count; i++) {
            matrices[operand][i] = (float)g_random_double_range(-1, 1);
        }
    }
    int64_t calls = MAX(100000000 / ((int64_t)count * size + 2000), 1);
    double seconds[SAMPLES];
    for (int32_t sample = 0; sample < SAMPLES; sample++) {
        double start = host_seconds();
        for (int64_t call = 0; call < calls; call++) {
            gemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, size, size, size, 1, matrices[0], size, matrices[1],
                 size, 0, matrices[2], size);
        }
        seconds[sample] = (host_seconds() - start) / (double)calls;
    }
    printf("%g\n", statistics_median(seconds, SAMPLES));
    return 0;
}

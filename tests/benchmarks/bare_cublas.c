#include "tests/benchmarks/bare_loop.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <glib.h>

/* Ten times as long, so that the wait at the end does not count. */
const double bare_rate = 2.5e11, bare_overhead = 1e8;

static cublasHandle_t handle;

float *bare_place(float *values, size_t count) {
    void *buffer = NULL;
    g_assert_true(handle != NULL || cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
    g_assert_true(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) ==
                  CUBLAS_STATUS_SUCCESS);
    g_assert_true(cudaMalloc(&buffer, count * sizeof *values) == cudaSuccess);
    g_assert_true(cudaMemcpy(buffer, values, count * sizeof *values, cudaMemcpyHostToDevice) ==
                  cudaSuccess);
    return buffer;
}

void bare_multiply(int size, const float *a, const float *b, float *c) {
    g_assert_true(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, size, size, size, &(float){1}, b,
                               CUDA_R_32F, size, a, CUDA_R_32F, size, &(float){0}, c, CUDA_R_32F,
                               size, CUBLAS_COMPUTE_32F,
                               CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_SUCCESS);
}

void bare_wait(void) {
    g_assert_true(cudaDeviceSynchronize() == cudaSuccess);
}

/* cuBLAS's routines. */
#include "backends/common/gemm.h"
#include "backends/common/library.h"
#include "backends/cuda/runtime.h"

#include <cublas_v2.h>

#define FUNCTIONS(EACH)                                                                            \
    EACH(cublasCreate)                                                                             \
    EACH(cublasGetProperty)                                                                        \
    EACH(cublasSetMathMode)                                                                        \
    EACH(cublasGetStatusName)                                                                      \
    EACH(cublasGemmEx)                                                                             \
    EACH(cublasGemmStridedBatchedEx)

enum { FIRST_WITH_BF16_AND_TF32 = 80 };

static struct { FUNCTIONS(FUNCTION_FIELD) } cublas;

static cublasHandle_t handle;
static bool uses_tf32;
static bool has_bf16;

static assay_status check(cublasStatus_t status, assay_message *message) {
    if (status == CUBLAS_STATUS_SUCCESS) {
        return ASSAY_OK;
    }
    return assay_say(message,
                     status == CUBLAS_STATUS_NOT_SUPPORTED ? ASSAY_UNSUPPORTED : ASSAY_ERROR,
                     "cuBLAS answered %s", cublas.cublasGetStatusName(status));
}

static cudaDataType type_of(const assay_tensor *tensor) {
    static const cudaDataType types[] = {[ASSAY_F64] = CUDA_R_64F,
                                         [ASSAY_F32] = CUDA_R_32F,
                                         [ASSAY_F16] = CUDA_R_16F,
                                         [ASSAY_BF16] = CUDA_R_16BF};
    return types[tensor->dtype];
}

static void *address_of(const assay_tensor *tensor, int64_t offset) {
    return (char *)tensor->buffer + tensor->offset + offset * tensor->element_size;
}

static assay_status query_gemm(const assay_problem *problem, assay_arithmetic *arithmetic,
                               assay_message *message) {
    assay_dtype inputs = problem->operands[GEMM_A].dtype;
    assay_dtype output = output_of(problem)->dtype;
    bool narrow = inputs == ASSAY_F16 || (inputs == ASSAY_BF16 && has_bf16);
    bool known = narrow || inputs == ASSAY_F32 || inputs == ASSAY_F64;
    if (!known || problem->operands[GEMM_B].dtype != inputs ||
        (output != inputs && !(narrow && output == ASSAY_F32))) {
        return assay_say(message, ASSAY_UNSUPPORTED, "cuBLAS has no gemm for this mix of types");
    }
    if (inputs == ASSAY_F32 && uses_tf32) {
        arithmetic->operands = ASSAY_TF32;
    }
    arithmetic->truncates = narrow || arithmetic->operands == ASSAY_TF32; /* on tensor cores */
    Gemm gemm = gemm_of(problem);
    return gemm_blas_layout(&gemm, INT32_MAX, &(BlasLayout){0}, message);
}

/* cuBLAS is column-major, so for a row-major c it is asked for the transpose, b' a'. */
static assay_status run_gemm(const assay_problem *problem, assay_message *message) {
    Gemm gemm = gemm_of(problem);
    BlasLayout layout;
    gemm_blas_layout(&gemm, INT32_MAX, &layout, message);
    int32_t left = layout.row_major ? GEMM_B : GEMM_A;
    int32_t right = layout.row_major ? GEMM_A : GEMM_B;
    cublasOperation_t left_op = layout.transposed[left] ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasOperation_t right_op = layout.transposed[right] ? CUBLAS_OP_T : CUBLAS_OP_N;
    int m = (int)(layout.row_major ? gemm.n : gemm.m);
    int n = (int)(layout.row_major ? gemm.m : gemm.n);
    cudaDataType inputs = type_of(&problem->operands[left]);
    cudaDataType output = type_of(output_of(problem));
    Scalar alpha = {.wide = gemm.alpha};
    Scalar beta = {.wide = gemm.beta};
    cublasComputeType_t compute = CUBLAS_COMPUTE_64F;
    if (inputs != CUDA_R_64F) {
        alpha.narrow = (float)gemm.alpha;
        beta.narrow = (float)gemm.beta;
        compute =
            inputs == CUDA_R_32F && uses_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    }
    int64_t strides[GEMM_OPERANDS];
    int64_t run = gemm_even_run(problem, strides);
    run = run <= INT32_MAX ? run : 1;
    assay_status status = cuda_enter(message);
    for (int64_t index = 0; index < gemm.batch && status == ASSAY_OK; index += run) {
        void *at[GEMM_OPERANDS];
        int leading[GEMM_OPERANDS];
        for (int32_t i = 0; i < GEMM_OPERANDS; i++) {
            at[i] = address_of(&problem->operands[i], gemm_offset(problem, i, index));
            leading[i] = (int)layout.leading[i];
        }
        status = check(
            run == 1 ? cublas.cublasGemmEx(handle, left_op, right_op, m, n, (int)gemm.k, &alpha,
                                           at[left], inputs, leading[left], at[right], inputs,
                                           leading[right], &beta, at[GEMM_C], output,
                                           leading[GEMM_C], compute, CUBLAS_GEMM_DEFAULT)
                     : cublas.cublasGemmStridedBatchedEx(
                           handle, left_op, right_op, m, n, (int)gemm.k, &alpha, at[left], inputs,
                           leading[left], strides[left], at[right], inputs, leading[right],
                           strides[right], &beta, at[GEMM_C], output, leading[GEMM_C],
                           strides[GEMM_C], (int)run, compute, CUBLAS_GEMM_DEFAULT),
            message);
    }
    return status;
}

assay_status cublas_open(bool tf32, int32_t capability, const Routine **routines,
                         assay_description *description, assay_message *message) {
    static const Routine all[] = {{"matmul", query_gemm, run_gemm}, {0}};
    *routines = all;
    has_bf16 = capability >= FIRST_WITH_BF16_AND_TF32;
    uses_tf32 = tf32 && has_bf16;
    if (toolkit_load(
            "cublas",
            (const char *[]) {
                FUNCTIONS(FUNCTION_NAME)
                NULL
            },
            &cublas, message) != ASSAY_OK ||
        check(cublas.cublasCreate(&handle), message) != ASSAY_OK) {
        return ASSAY_UNSUPPORTED;
    }
    int version[3] = {0};
    cublas.cublasGetProperty(MAJOR_VERSION, &version[0]);
    cublas.cublasGetProperty(MINOR_VERSION, &version[1]);
    cublas.cublasGetProperty(PATCH_LEVEL, &version[2]);
    library_describe((void *)cublas.cublasCreate, description);
    assay_set_text(description->library, "cuBLAS");
    (void)snprintf(description->version, ASSAY_TEXT_SIZE, "%d.%d.%d", version[0], version[1],
                   version[2]);
    /* Otherwise split sums may be added up in the output's type. */
    return check(cublas.cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
                 message);
}

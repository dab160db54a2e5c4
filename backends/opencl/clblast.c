/* CLBlast's routines. */
#include "backends/common/gemm.h"
#include "backends/common/library.h"
#include "backends/opencl/runtime.h"

#include <clblast_c.h>
#include <limits.h>
#include <stdlib.h>

#define FUNCTIONS(EACH)                                                                            \
    EACH(CLBlastSgemm)                                                                             \
    EACH(CLBlastDgemm)

static struct { FUNCTIONS(FUNCTION_FIELD) } clblast;

/* Calls the routine for the problem's type, with Number as that type. */
#define CALL(code, problem, stem, ...)                                                             \
    do {                                                                                           \
        if ((problem)->operands[0].dtype == ASSAY_F32) {                                           \
            typedef float Number __attribute__((unused));                                          \
            (code) = clblast.CLBlastS##stem(__VA_ARGS__, &opencl_queue, NULL);                     \
        } else {                                                                                   \
            typedef double Number __attribute__((unused));                                         \
            (code) = clblast.CLBlastD##stem(__VA_ARGS__, &opencl_queue, NULL);                     \
        }                                                                                          \
    } while (0)

static assay_status check(CLBlastStatusCode code, assay_message *message) {
    return code == CLBlastSuccess
               ? ASSAY_OK
               : assay_say(message, ASSAY_ERROR, "CLBlast failed with error %d", code);
}

static CLBlastTranspose transposition(bool transposed) {
    return transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
}

/* Its kernels count elements from the buffer's start in an int. */
static assay_status query_operands(const assay_problem *problem, assay_message *message) {
    if (!is_all_of_type(problem, ASSAY_F32) && !is_all_of_type(problem, ASSAY_F64)) {
        return assay_say(message, ASSAY_UNSUPPORTED,
                         "CLBlast is used for f32 and f64 only: it sums f16 in f16");
    }
    for (int32_t i = 0; i < problem->operand_count; i++) {
        const assay_tensor *tensor = &problem->operands[i];
        int64_t reach = 1 << 21;
        for (int32_t axis = 0; axis < tensor->rank; axis++) {
            reach += tensor->shape[axis] * llabs(tensor->strides[axis]) * (tensor->shape[axis] > 1);
        }
        if (element_count(tensor) == 0 || reach > INT32_MAX) {
            return assay_say(message, ASSAY_UNSUPPORTED,
                             "CLBlast takes operands of 1 to 2^31 elements");
        }
    }
    return ASSAY_OK;
}

static assay_status query_gemm(const assay_problem *problem, assay_arithmetic *arithmetic,
                               assay_message *message) {
    (void)arithmetic;
    Gemm gemm = gemm_of(problem);
    assay_status status = query_operands(problem, message);
    return status == ASSAY_OK ? gemm_blas_layout(&gemm, INT32_MAX, &(BlasLayout){0}, message)
                              : status;
}

static assay_status run_gemm(const assay_problem *problem, assay_message *message) {
    const assay_tensor *operands = problem->operands;
    Gemm gemm = gemm_of(problem);
    BlasLayout layout;
    gemm_blas_layout(&gemm, INT32_MAX, &layout, message);
    CLBlastStatusCode code = CLBlastSuccess;
    for (int64_t index = 0; index < gemm.batch && code == CLBlastSuccess; index++) {
        size_t offsets[GEMM_OPERANDS];
        for (int32_t i = 0; i < GEMM_OPERANDS; i++) {
            offsets[i] = operands[i].offset / (size_t)operands[i].element_size +
                         (size_t)gemm_offset(problem, i, index);
        }
        CALL(code, problem, gemm, layout.row_major ? CLBlastLayoutRowMajor : CLBlastLayoutColMajor,
             transposition(layout.transposed[GEMM_A]), transposition(layout.transposed[GEMM_B]),
             (size_t)gemm.m, (size_t)gemm.n, (size_t)gemm.k, (Number)gemm.alpha,
             operands[GEMM_A].buffer, offsets[GEMM_A], (size_t)layout.leading[GEMM_A],
             operands[GEMM_B].buffer, offsets[GEMM_B], (size_t)layout.leading[GEMM_B],
             (Number)gemm.beta, operands[GEMM_C].buffer, offsets[GEMM_C],
             (size_t)layout.leading[GEMM_C]);
    }
    return check(code, message);
}

assay_status clblast_open(const Routine **routines, assay_description *description,
                          assay_message *message) {
    static const Routine all[] = {{"matmul", query_gemm, run_gemm}, {0}};
    *routines = all;
    assay_status status = library_load(
        "libclblast.so.1",
        (const char *[]) {
            FUNCTIONS(FUNCTION_NAME)
            NULL
        },
        &clblast, message);
    if (status == ASSAY_OK) {
        (void)snprintf(description->driver, ASSAY_TEXT_SIZE, "%.150s %.100s", description->library,
                       description->version);
        library_describe((void *)clblast.CLBlastSgemm, description);
        assay_set_text(description->library, "CLBlast");
    }
    return status;
}

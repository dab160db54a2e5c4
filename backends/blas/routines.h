/* How each op becomes CBLAS calls. */
#pragma once

#include "backends/blas/cblas_library.h"
#include "backends/common/walk.h"

/* What is worked out before the calls are timed. */
typedef struct Call {
    void (*run)(const struct Call *call, const assay_problem *problem);
    void *routine;
    assay_dtype dtype; /* ASSAY_NO_DTYPE if the operands' types differ */
    Gemm gemm;
    BlasLayout layout;
    Walk walk;
} Call;

/* Each fills in the call, or says why the library cannot take the problem. */
typedef assay_status Planner(const Cblas *cblas, const assay_problem *problem, Call *call,
                             assay_message *message);

Planner plan_matmul, plan_copy;

static inline void *element_at(const assay_tensor *tensor, int64_t offset) {
    return (char *)tensor->data + offset * tensor->element_size;
}

/* Calls the routine with the prototype that TYPE(Scalar) gives for the call's type. */
#define CALL_ROUTINE(call, TYPE, ...)                                                              \
    do {                                                                                           \
        if ((call)->dtype == ASSAY_F32) {                                                          \
            typedef float Scalar;                                                                  \
            ((TYPE)(call)->routine)(__VA_ARGS__);                                                  \
        } else {                                                                                   \
            typedef double Scalar;                                                                 \
            ((TYPE)(call)->routine)(__VA_ARGS__);                                                  \
        }                                                                                          \
    } while (0)

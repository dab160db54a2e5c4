/* How each op becomes CBLAS calls. */
#pragma once

#include "backends/blas/cblas_library.h"
#include "backends/common/blas_call.h"
#include "backends/common/walk.h"

/* What is worked out before the calls are timed. */
typedef struct Call {
    void (*run)(const struct Call *call, const assay_problem *problem);
    void *routine;
    BlasCall blas;
    void *first[3]; /* where its first call is pointed */
    Walk walk;      /* of a copy */
} Call;

/* Each fills in the call, or says why the library cannot take the problem. */
typedef assay_status Planner(const Cblas *cblas, const assay_problem *problem, Call *call,
                             assay_message *message);

Planner plan_routine, plan_copy;

static inline void *element_at(const assay_tensor *tensor, int64_t offset) {
    return (char *)tensor->data + offset * tensor->element_size;
}

#include "backends/blas/routines.h"

#include <stdlib.h>

#define GEMM                                                                                       \
    void (*)(int, int, int, BlasInteger, BlasInteger, BlasInteger, Scalar, const void *,           \
             BlasInteger, const void *, BlasInteger, Scalar, void *, BlasInteger)
#define OMATCOPY                                                                                   \
    void (*)(int, int, BlasInteger, BlasInteger, Scalar, const void *, BlasInteger, void *,        \
             BlasInteger)

enum { X, Y };

static int transposition(bool transposed) {
    return transposed ? CBLAS_TRANSPOSE : CBLAS_NO_TRANSPOSE;
}

static void run_gemm(const Call *call, const assay_problem *problem) {
    const Gemm *gemm = &call->gemm;
    const BlasLayout *layout = &call->layout;
    for (int64_t index = 0; index < gemm->batch; index++) {
        void *matrices[GEMM_OPERANDS];
        for (int32_t i = 0; i < GEMM_OPERANDS; i++) {
            matrices[i] =
                element_at(&problem->operands[i], index > 0 ? gemm_offset(problem, i, index) : 0);
        }
        CALL_ROUTINE(call, GEMM, layout->row_major ? CBLAS_ROW_MAJOR : CBLAS_COLUMN_MAJOR,
                     transposition(layout->transposed[GEMM_A]),
                     transposition(layout->transposed[GEMM_B]), gemm->m, gemm->n, gemm->k,
                     (Scalar)gemm->alpha, matrices[GEMM_A], layout->leading[GEMM_A],
                     matrices[GEMM_B], layout->leading[GEMM_B], (Scalar)gemm->beta,
                     matrices[GEMM_C], layout->leading[GEMM_C]);
    }
}

assay_status plan_matmul(const Cblas *cblas, const assay_problem *problem, Call *call,
                         assay_message *message) {
    call->run = run_gemm;
    call->gemm = gemm_of(problem);
    call->routine = cblas_routine(cblas, "gemm", call->dtype, message);
    return call->routine == NULL
               ? ASSAY_UNSUPPORTED
               : gemm_blas_layout(&call->gemm, cblas->largest, &call->layout, message);
}

/* With a negative increment, the BLAS takes the address of the last element. */
static void *vector_start(const assay_tensor *tensor, int64_t offset, int64_t count, int64_t step) {
    return element_at(tensor, offset + (step < 0 ? (count - 1) * step : 0));
}

static void run_copy(const Call *call, const assay_problem *problem) {
    void (*copy)(BlasInteger, const void *, BlasInteger, void *, BlasInteger) = call->routine;
    Grid x = walk_grid(&call->walk, X);
    Grid y = walk_grid(&call->walk, Y);
    for (int64_t index = 0; index < walk_grid_count(&call->walk); index++) {
        int64_t from = walk_offset(&call->walk, X, index);
        int64_t to = walk_offset(&call->walk, Y, index);
        for (int64_t row = 0; row < x.rows; row++, from += x.row_stride, to += y.row_stride) {
            copy(x.columns, vector_start(&problem->operands[X], from, x.columns, x.column_stride),
                 x.column_stride,
                 vector_start(&problem->operands[Y], to, y.columns, y.column_stride),
                 y.column_stride);
        }
    }
}

static void run_omatcopy(const Call *call, const assay_problem *problem) {
    Grid x = walk_grid(&call->walk, X);
    x = call->layout.transposed[X] ? grid_transposed(x) : x;
    for (int64_t index = 0; index < walk_grid_count(&call->walk); index++) {
        CALL_ROUTINE(call, OMATCOPY, CBLAS_ROW_MAJOR, transposition(call->layout.transposed[X]),
                     x.rows, x.columns, (Scalar)1,
                     element_at(&problem->operands[X], walk_offset(&call->walk, X, index)),
                     call->layout.leading[X],
                     element_at(&problem->operands[Y], walk_offset(&call->walk, Y, index)),
                     call->layout.leading[Y]);
    }
}

/* Vectors go to ?copy, and matrices to the ?omatcopy extension. Further axes are looped over. */
assay_status plan_copy(const Cblas *cblas, const assay_problem *problem, Call *call,
                       assay_message *message) {
    call->walk = walk_of(problem);
    Grid x = walk_grid(&call->walk, X);
    Grid y = walk_grid(&call->walk, Y);
    BlasLayout *layout = &call->layout;
    layout->transposed[X] = grid_leading_dimension(x) == 0;
    layout->leading[X] = grid_leading_dimension(layout->transposed[X] ? grid_transposed(x) : x);
    layout->leading[Y] = grid_leading_dimension(y);
    bool matrices = x.rows > 1 && layout->leading[X] > 0 && layout->leading[Y] > 0;
    call->run = matrices ? run_omatcopy : run_copy;
    call->routine = cblas_routine(cblas, matrices ? "omatcopy" : "copy", call->dtype, message);
    if (call->routine == NULL) {
        return ASSAY_UNSUPPORTED;
    }
    /* netlib keeps a vector's offsets in its integer type, so they must fit it too. */
    int64_t largest =
        matrices ? most(most(x.rows, x.columns), most(layout->leading[X], layout->leading[Y]))
                 : x.columns * most(llabs(x.column_stride), llabs(y.column_stride));
    return largest <= cblas->largest
               ? ASSAY_OK
               : assay_say(message, ASSAY_UNSUPPORTED,
                           "a size or stride is too large for the library's integers");
}

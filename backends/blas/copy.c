/* Vectors go to ?copy, and matrices to the ?omatcopy extension. Further axes are looped over. */
#include "backends/blas/routines.h"

#include <stdlib.h>

enum { X, Y };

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
    void (*narrow)(int, int, BlasInteger, BlasInteger, float, const void *, BlasInteger, void *,
                   BlasInteger) = call->routine;
    void (*wide)(int, int, BlasInteger, BlasInteger, double, const void *, BlasInteger, void *,
                 BlasInteger) = call->routine;
    const BlasCall *blas = &call->blas;
    int form = CBLAS_AS_IS + (int)blas->a.form;
    for (int64_t index = 0; index < walk_grid_count(&call->walk); index++) {
        void *x = element_at(&problem->operands[X], walk_offset(&call->walk, X, index));
        void *y = element_at(&problem->operands[Y], walk_offset(&call->walk, Y, index));
        if (blas->dtype == ASSAY_F32) {
            narrow(CBLAS_ROW_MAJOR, form, blas->m, blas->n, 1, x, blas->a.step, y, blas->c.step);
        } else {
            wide(CBLAS_ROW_MAJOR, form, blas->m, blas->n, 1, x, blas->a.step, y, blas->c.step);
        }
    }
}

assay_status plan_copy(const Cblas *cblas, const assay_problem *problem, Call *call,
                       assay_message *message) {
    if (!is_all_of_type(problem, ASSAY_F32) && !is_all_of_type(problem, ASSAY_F64)) {
        return assay_say(message, ASSAY_UNSUPPORTED, CBLAS_LACKS_TYPES);
    }
    call->walk = walk_of(problem);
    Grid x = walk_grid(&call->walk, X);
    Grid y = walk_grid(&call->walk, Y);
    bool transposed = grid_leading_dimension(x) == 0;
    Grid stored = transposed ? grid_transposed(x) : x;
    call->blas = (BlasCall){.dtype = problem->operands[X].dtype,
                            .m = stored.rows,
                            .n = stored.columns,
                            .a = {.step = grid_leading_dimension(stored),
                                  .form = transposed ? BLAS_TRANSPOSED : BLAS_AS_IS},
                            .c.step = grid_leading_dimension(y)};
    bool matrices = x.rows > 1 && call->blas.a.step > 0 && call->blas.c.step > 0;
    static const char *const names[2][2] = {{"scopy", "dcopy"}, {"somatcopy", "domatcopy"}};
    call->run = matrices ? run_omatcopy : run_copy;
    call->routine =
        cblas_routine(cblas, names[matrices][call->blas.dtype == ASSAY_F64], "", message);
    if (call->routine == NULL) {
        return ASSAY_UNSUPPORTED;
    }
    /* netlib keeps a vector's offsets in its integer type, so they must fit it too. */
    int64_t largest =
        matrices ? most(most(x.rows, x.columns), most(call->blas.a.step, call->blas.c.step))
                 : x.columns * most(llabs(x.column_stride), llabs(y.column_stride));
    return largest <= cblas->largest ? ASSAY_OK
                                     : assay_say(message, ASSAY_UNSUPPORTED, BLAS_TOO_LARGE);
}

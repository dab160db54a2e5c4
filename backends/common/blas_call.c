#include "backends/common/blas_call.h"

#include <stdlib.h>

int64_t grid_leading_dimension(Grid grid) {
    int64_t smallest = most(grid.columns, 1);
    bool empty = grid.rows == 0 || grid.columns == 0;
    if (!empty && ((grid.columns > 1 && grid.column_stride != 1) ||
                   (grid.rows > 1 && grid.row_stride < smallest))) {
        return 0;
    }
    return most(grid.row_stride, smallest);
}

/* A single row or column fits both orders. It gets the one that its strides were written for. */
static bool is_row_major(Grid grid) {
    bool fits_columns = grid_leading_dimension(grid_transposed(grid)) > 0;
    return grid_leading_dimension(grid) > 0 &&
           (!fits_columns || grid.column_stride == 1 || grid.row_stride != 1);
}

static void name_routine(BlasCall *call, const assay_problem *problem, const char *stem) {
    static const char *const letters[] = {
        [ASSAY_F32] = "s", [ASSAY_F64] = "d", [ASSAY_C64] = "c", [ASSAY_C128] = "z"};
    bool imaginary = is_complex(call->dtype);
    assay_dtype result = output_of(problem)->dtype;
    bool alike = imaginary ? result == call->dtype || call->routine == BLAS_IAMAX ||
                                 result == (call->dtype == ASSAY_C64 ? ASSAY_F32 : ASSAY_F64)
                           : is_all_of_type(problem, call->dtype);
    if (!alike || call->dtype >= COUNT_OF(letters) || letters[call->dtype] == NULL) {
        return;
    }
    const char *before = call->routine == BLAS_IAMAX ? "i" : "";
    const char *after = "";
    if (imaginary && (call->routine == BLAS_NRM2 || call->routine == BLAS_ASUM)) {
        before = call->dtype == ASSAY_C64 ? "s" : "d";
    } else if (imaginary && (call->routine == BLAS_DOT || call->routine == BLAS_GER)) {
        after = problem->operands[0].conjugated || problem->operands[1].conjugated ? "c" : "u";
    }
    (void)snprintf(call->name, sizeof call->name, "%s%s%s%s", before, letters[call->dtype], stem,
                   after);
}

static BlasScalar scalar_of(const assay_problem *problem, const char *name, const char *imaginary) {
    double parts[] = {real_or(problem, name, 0), real_or(problem, imaginary, 0)};
    assay_dtype dtype = output_of(problem)->dtype;
    if (dtype == ASSAY_I32) {
        return (BlasScalar){.whole = (int32_t)parts[0]};
    }
    return dtype == ASSAY_F64 || dtype == ASSAY_C128
               ? (BlasScalar){.wide = {parts[0], parts[1]}}
               : (BlasScalar){{(float)parts[0], (float)parts[1]}};
}

BlasCall blas_call_of(const assay_problem *problem) {
    static const char *const ops[BLAS_NONE] = {"matmul", "gemv", "ger",  "syrk", "trsm",  "dot",
                                               "axpy",   "scal", "nrm2", "asum", "iamax", "sum"};
    BlasCall call = {BLAS_GEMM,
                     problem->operands[0].dtype,
                     .count = 1,
                     .b.index = 1,
                     .c.index = problem->operand_count - 1,
                     .alpha = scalar_of(problem, "alpha", "alpha_imag"),
                     .beta = scalar_of(problem, "beta", "beta_imag")};
    while (call.routine < BLAS_NONE && !assay_is_op(problem, ops[call.routine])) {
        call.routine++;
    }
    if (call.routine < BLAS_NONE) {
        name_routine(&call, problem,
                     call.routine == BLAS_GEMM ? "gemm"
                                               : ops[call.routine] + (call.routine == BLAS_IAMAX));
    }
    return call;
}

/* Each of these returns why the BLAS cannot take the operand, or NULL. */

static const char *lay_out_matrix(const BlasCall *call, const assay_tensor *tensor, int64_t largest,
                                  BlasOperand *operand) {
    Grid grid = grid_of(tensor);
    bool row_major = is_row_major(grid);
    operand->form =
        row_major == call->row_major ? BLAS_AS_IS : BLAS_TRANSPOSED + tensor->conjugated;
    operand->step = grid_leading_dimension(row_major ? grid : grid_transposed(grid));
    if (operand->step == 0) {
        return "a BLAS matrix needs one stride of 1, and the other past a whole row or column";
    }
    if (tensor->conjugated && operand->form != BLAS_ADJOINT) {
        return "the BLAS conjugates a matrix only as it transposes it";
    }
    return most(operand->step, most(grid.rows, grid.columns)) > largest ? BLAS_TOO_LARGE : NULL;
}

/* With a negative increment, the BLAS takes the address of the last element. netlib keeps offsets
 * in its integer type, so they must fit it too. */
static const char *lay_out_vector(const BlasCall *call, const assay_tensor *tensor, int32_t axis,
                                  int64_t largest, BlasOperand *operand) {
    int64_t length = tensor->shape[axis];
    operand->step = length > 1 ? tensor->strides[axis] : 1;
    operand->offset = operand->step < 0 ? (length - 1) * operand->step : 0;
    operand->form = tensor->conjugated ? BLAS_ADJOINT : BLAS_AS_IS;
    if (operand->step <= 0 && call->routine >= BLAS_SCAL) {
        return "this routine takes only positive increments";
    }
    if (operand->step == 0 && call->routine <= BLAS_GER) {
        return "this routine takes no increment of 0";
    }
    return length * most(llabs(operand->step), 1) > largest ? BLAS_TOO_LARGE : NULL;
}

static void set_sizes(BlasCall *call, const assay_problem *problem) {
    const assay_tensor *first = &problem->operands[0];
    const assay_tensor *output = output_of(problem);
    if (call->routine >= BLAS_DOT) {
        call->n = first->shape[axis_of(problem)];
        call->count = call->routine == BLAS_SUM ? element_count(output) : 1;
        return;
    }
    /* gemv's sizes are those of the matrix as it is stored. */
    Grid grid = grid_of(call->routine == BLAS_GEMV ? first : output);
    bool adjoint = call->routine == BLAS_GEMV && first->conjugated;
    call->row_major = is_row_major(grid) != adjoint;
    call->m = adjoint ? grid.columns : grid.rows;
    call->n = adjoint ? grid.rows : grid.columns;
    call->k = first->shape[first->rank - 1];
    call->count = product_of_sizes(output->shape, output->rank - 2);
}

assay_status blas_call_lay_out(BlasCall *call, const assay_problem *problem, int64_t largest,
                               assay_message *message) {
    set_sizes(call, problem);
    BlasOperand *const operands[] = {&call->a, &call->b, &call->c};
    for (int32_t i = 0; i < GEMM_OPERANDS; i++) {
        operands[i]->index = (int32_t)least(operands[i]->index, problem->operand_count - 1);
        const assay_tensor *tensor = &problem->operands[operands[i]->index];
        const char *obstacle =
            tensor->rank > 1 && call->routine != BLAS_SUM
                ? lay_out_matrix(call, tensor, largest, operands[i])
                : lay_out_vector(call, tensor, call->routine == BLAS_SUM ? axis_of(problem) : 0,
                                 largest, operands[i]);
        if (obstacle != NULL) {
            return assay_say(message, ASSAY_UNSUPPORTED, "%s", obstacle);
        }
    }
    call->lower = is_chosen(problem, "uplo", "lower") !=
                  (call->routine == BLAS_TRSM && call->a.form != BLAS_AS_IS);
    call->right = is_chosen(problem, "side", "right");
    call->unit = is_chosen(problem, "diag", "unit");
    return ASSAY_OK;
}

assay_status blas_call_make_column_major(BlasCall *call, assay_message *message) {
    const BlasCall old = *call;
    if (!old.row_major) {
        return ASSAY_OK;
    }
    call->row_major = false;
    call->lower = !old.lower;
    call->right = !old.right;
    call->m = old.n;
    call->n = old.m;
    if (old.routine == BLAS_GEMM || old.routine == BLAS_GER) {
        call->a = old.b;
        call->b = old.a;
    } else if (old.routine != BLAS_TRSM) {
        call->a.form = old.a.form == BLAS_AS_IS ? BLAS_TRANSPOSED : BLAS_AS_IS;
    }
    bool conjugates = old.a.form == BLAS_ADJOINT || old.b.form == BLAS_ADJOINT;
    return conjugates && (old.routine == BLAS_GEMV || old.routine == BLAS_GER)
               ? assay_say(message, ASSAY_UNSUPPORTED,
                           "a column-major BLAS cannot conjugate in this layout")
               : ASSAY_OK;
}

int64_t blas_call_offset(const BlasCall *call, const assay_problem *problem, BlasOperand operand,
                         int64_t member) {
    if (member == 0) {
        return operand.offset;
    }
    return call->routine == BLAS_SUM
               ? line_offset(&problem->operands[operand.index], axis_of(problem), member)
               : gemm_offset(problem, operand.index, member);
}

#include "backends/common/gemm.h"

Grid grid_of(const assay_tensor *tensor) {
    int32_t last = tensor->rank - 1;
    return (Grid){tensor->shape[last - 1], tensor->shape[last], tensor->strides[last - 1],
                  tensor->strides[last]};
}

Gemm gemm_of(const assay_problem *problem) {
    const assay_tensor *c = output_of(problem);
    Grid a = grid_of(&problem->operands[GEMM_A]);
    Grid b = grid_of(&problem->operands[GEMM_B]);
    return (Gemm){{a, b, grid_of(c)},
                  .m = a.rows,
                  .n = b.columns,
                  .k = a.columns,
                  .batch = product_of_sizes(c->shape, c->rank - 2),
                  .alpha = assay_find_key(problem, "alpha")->real,
                  .beta = assay_find_key(problem, "beta")->real};
}

int64_t gemm_offset(const assay_problem *problem, int32_t operand, int64_t index) {
    const assay_tensor *c = output_of(problem);
    const assay_tensor *tensor = &problem->operands[operand];
    int64_t offset = 0;
    for (int32_t axis = c->rank - 3; axis >= 0 && index > 0; axis--) {
        int64_t ratio = c->shape[axis] / tensor->shape[axis];
        offset += index % c->shape[axis] / ratio * tensor->strides[axis];
        index /= c->shape[axis];
    }
    return offset;
}

int64_t gemm_even_run(const assay_problem *problem, int64_t strides[GEMM_OPERANDS]) {
    const assay_tensor *c = output_of(problem);
    int64_t run = 1;
    memset(strides, 0, GEMM_OPERANDS * sizeof *strides);
    for (int32_t axis = c->rank - 3; axis >= 0 && element_count(c) > 0; axis--) {
        for (int32_t operand = 0; operand < GEMM_OPERANDS && c->shape[axis] > 1; operand++) {
            const assay_tensor *tensor = &problem->operands[operand];
            bool shared = tensor->shape[axis] == 1;
            int64_t stride = shared ? 0 : tensor->strides[axis];
            if ((!shared && tensor->shape[axis] != c->shape[axis]) || stride < 0 ||
                (run > 1 && stride != run * strides[operand])) {
                return run;
            }
            strides[operand] = run > 1 ? strides[operand] : stride;
        }
        run *= c->shape[axis];
    }
    return run;
}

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

assay_status gemm_blas_layout(const Gemm *gemm, int64_t largest, BlasLayout *layout,
                              assay_message *message) {
    layout->row_major = is_row_major(gemm->grids[GEMM_C]);
    for (int32_t operand = 0; operand < GEMM_OPERANDS; operand++) {
        Grid grid = gemm->grids[operand];
        bool row_major = is_row_major(grid);
        layout->transposed[operand] = row_major != layout->row_major;
        layout->leading[operand] = grid_leading_dimension(row_major ? grid : grid_transposed(grid));
        if (layout->leading[operand] == 0) {
            return assay_say(
                message, ASSAY_UNSUPPORTED,
                "gemm needs one stride of 1, and the other past a whole row or column");
        }
        if (most(layout->leading[operand], most(grid.rows, grid.columns)) > largest) {
            return assay_say(message, ASSAY_UNSUPPORTED,
                             "a size or stride is too large for the library's integers");
        }
    }
    return ASSAY_OK;
}

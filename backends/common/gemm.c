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

/* gather, a line at a time. */
#include "backends/simd/lines.h"
#include "backends/simd/ops.h"

static int64_t picked(const assay_problem *problem, int32_t axis, int64_t at) {
    const assay_tensor *indices = &problem->operands[1];
    int64_t index = ((const int32_t *)indices->data)[at * indices->strides[0]];
    return index < 0 ? index + problem->operands[0].shape[axis] : index;
}

static void gather_line(Line *line) {
    const assay_problem *problem = line->problem;
    const assay_tensor *x = &problem->operands[0];
    int64_t index = line->index;
    int32_t picking = axis_of(problem);
    for (int32_t axis = x->rank - 2; axis >= 0; index /= output_of(problem)->shape[axis--]) {
        int64_t at = index % output_of(problem)->shape[axis];
        line->x.first += (axis == picking ? picked(problem, axis, at) : at) * x->strides[axis];
    }
    Rows y = view_target(&line->y, (Rows){line->spare[0], 0});
    if (picking < x->rank - 1) {
        view_load(&line->x, y);
    }
    for (int64_t j = 0; picking == x->rank - 1 && j < line->n; j++) {
        View element = view_block(line->x, 0, 1, picked(problem, picking, j), 1);
        view_load(&element, (Rows){y.data + j, 0});
    }
    view_finish(&line->y, y);
}

void run_gather(const Work *work) {
    run_lines(work, gather_line, false);
}

/* Ops that take one line at a time: softmax, the norms, rope and gather. */
#include "backends/simd/functions.h"
#include "backends/simd/ops.h"
#include "backends/simd/view.h"

/* A line of the first input and of the output, and scratch rows of the same length. */
typedef struct {
    View x, y;
    int64_t n;
    int64_t row; /* in its matrix */
    Real *spare[4];
} Line;

static Line line_at(const Work *work, int64_t index) {
    const assay_tensor *x = &work->problem->operands[0];
    const assay_tensor *y = output_of(work->problem);
    int32_t last = y->rank - 1;
    Line line = {.y = line_view(y, last, index),
                 .n = y->shape[last],
                 .row = last > 0 ? index % y->shape[last - 1] : 0};
    line.x = line_view(x, last, work->problem->operands[1].is_index ? 0 : index);
    size_t stride = (size_t)round_up(line.n, LANES);
    line.spare[0] = scratch_memory(COUNT_OF(line.spare) * stride * sizeof(Real));
    for (size_t i = 1; i < COUNT_OF(line.spare); i++) {
        line.spare[i] = line.spare[i - 1] + stride;
    }
    return line;
}

static const Real *read_line(View line, Real *spare) {
    return view_read(&line, (Rows){spare, 0}).data;
}

static void run_lines(const Work *work, void (*task)(const void *work, int64_t index)) {
    const assay_tensor *y = output_of(work->problem);
    run_tasks(element_count(y) / most(y->shape[y->rank - 1], 1),
              threads_for(work, element_count(y)), task, work);
}

void softmax_row(const Real *x, Real scale, int64_t visible, Real *y, int64_t n) {
    Vector lanes = vector_of((Real)-HUGE_VAL);
    for (int64_t j = 0; j < visible; j += LANES) {
        lanes = vector_larger(lanes, scale * vector_load_or(x + j, visible - j, x[j]));
    }
    Real largest = lanes[0];
    for (int64_t lane = 1; lane < LANES; lane++) {
        largest = lanes[lane] > largest ? lanes[lane] : largest;
    }
    Vector sums = {0};
    for (int64_t j = 0; j < visible; j += LANES) {
        Vector terms = vector_exp(scale * vector_load_or(x + j, visible - j, 0) - largest);
        sums += vector_choose(first_lanes(least(visible - j, LANES)), terms, (Vector){0});
        vector_store_some(y + j, terms, visible - j);
    }
    Real factor = 1 / vector_sum(sums);
    for (int64_t j = 0; j < visible; j++) {
        y[j] *= factor;
    }
    memset(y + visible, 0, (size_t)(n - visible) * sizeof *y);
}

static void softmax_line(const void *work, int64_t index) {
    const assay_problem *problem = ((const Work *)work)->problem;
    Line line = line_at(work, index);
    Rows y = view_target(&line.y, (Rows){line.spare[0], 0});
    softmax_row(read_line(line.x, line.spare[0]), (Real)real_or(problem, "scale", 1),
                least(most(line.row + past_of(problem) + 1, 0), line.n), y.data, line.n);
    view_finish(&line.y, y);
}

static void norm_line(const void *work, int64_t index) {
    const assay_problem *problem = ((const Work *)work)->problem;
    bool centred = ((const Work *)work)->mode == ROWS_LAYER_NORM;
    Line line = line_at(work, index);
    const Real *x = read_line(line.x, line.spare[0]);
    const Real *scale = read_line(line_view(&problem->operands[1], 0, 0), line.spare[1]);
    const Real *bias =
        centred ? read_line(line_view(&problem->operands[2], 0, 0), line.spare[2]) : NULL;
    Vector sums = {0};
    for (int64_t j = 0; centred && j < line.n; j += LANES) {
        sums += vector_load_or(x + j, line.n - j, 0);
    }
    Real mean = vector_sum(sums) / (Real)line.n;
    Vector squares = {0};
    for (int64_t j = 0; j < line.n; j += LANES) {
        Vector deviations = vector_load_or(x + j, line.n - j, mean) - mean;
        squares += deviations * deviations;
    }
    Real factor = (Real)(1 / sqrt((double)vector_sum(squares) / (double)line.n +
                                  real_or(problem, "epsilon", 0)));
    Rows y = view_target(&line.y, (Rows){line.spare[3], 0});
    for (int64_t j = 0; j < line.n; j++) {
        y.data[j] = (x[j] - mean) * factor * scale[j] + (centred ? bias[j] : 0);
    }
    view_finish(&line.y, y);
}

void run_rows(const Work *work) {
    run_lines(work, work->mode == ROWS_SOFTMAX ? softmax_line : norm_line);
}

INLINE void turn_pairs(const Real *restrict x, const Real *cosines, const Real *sines,
                       Real *restrict y, int64_t pairs, int64_t step, int64_t apart) {
    for (int64_t i = 0; i < pairs; i++) {
        y[i * step] = x[i * step] * cosines[i] - x[i * step + apart] * sines[i];
        y[i * step + apart] = x[i * step + apart] * cosines[i] + x[i * step] * sines[i];
    }
}

static void rope_line(const void *work, int64_t index) {
    const assay_problem *problem = ((const Work *)work)->problem;
    Line line = line_at(work, index);
    int64_t pairs = problem->operands[1].shape[1];
    const Real *x = read_line(line.x, line.spare[0]);
    const Real *cosines = read_line(line_view(&problem->operands[1], 1, line.row), line.spare[1]);
    const Real *sines = read_line(line_view(&problem->operands[2], 1, line.row), line.spare[2]);
    Rows y = view_target(&line.y, (Rows){line.spare[3], 0});
    if (is_chosen(problem, "interleaved", "true")) {
        turn_pairs(x, cosines, sines, y.data, pairs, 2, 1);
    } else {
        turn_pairs(x, cosines, sines, y.data, pairs, 1, pairs);
    }
    memcpy(y.data + 2 * pairs, x + 2 * pairs, (size_t)(line.n - 2 * pairs) * sizeof *x);
    view_finish(&line.y, y);
}

void run_rope(const Work *work) {
    run_lines(work, rope_line);
}

static int64_t picked(const assay_problem *problem, int32_t axis, int64_t at) {
    const assay_tensor *indices = &problem->operands[1];
    int64_t index = ((const int32_t *)indices->data)[at * indices->strides[0]];
    return index < 0 ? index + problem->operands[0].shape[axis] : index;
}

static void gather_line(const void *work, int64_t index) {
    const assay_problem *problem = ((const Work *)work)->problem;
    const assay_tensor *x = &problem->operands[0];
    int32_t picking = axis_of(problem);
    Line line = line_at(work, index);
    for (int32_t axis = x->rank - 2; axis >= 0; index /= output_of(problem)->shape[axis--]) {
        int64_t at = index % output_of(problem)->shape[axis];
        line.x.first += (axis == picking ? picked(problem, axis, at) : at) * x->strides[axis];
    }
    Rows y = view_target(&line.y, (Rows){line.spare[0], 0});
    if (picking < x->rank - 1) {
        view_load(&line.x, y);
    }
    for (int64_t j = 0; picking == x->rank - 1 && j < line.n; j++) {
        View element = view_block(line.x, 0, 1, picked(problem, picking, j), 1);
        view_load(&element, (Rows){y.data + j, 0});
    }
    view_finish(&line.y, y);
}

void run_gather(const Work *work) {
    run_lines(work, gather_line);
}

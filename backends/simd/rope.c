/* rope, a line at a time. */
#include "backends/simd/lines.h"
#include "backends/simd/ops.h"

INLINE void turn_pairs(const Real *restrict x, const Real *cosines, const Real *sines,
                       Real *restrict y, int64_t pairs, int64_t step, int64_t apart) {
    for (int64_t i = 0; i < pairs; i++) {
        y[i * step] = x[i * step] * cosines[i] - x[i * step + apart] * sines[i];
        y[i * step + apart] = x[i * step + apart] * cosines[i] + x[i * step] * sines[i];
    }
}

static void rope_line(Line *line) {
    const assay_problem *problem = line->problem;
    int64_t pairs = problem->operands[1].shape[1];
    const Real *x = read_line(line->x, line->spare[0]);
    const Real *cosines = read_line(line_view(&problem->operands[1], 1, line->row), line->spare[1]);
    const Real *sines = read_line(line_view(&problem->operands[2], 1, line->row), line->spare[2]);
    Rows y = view_target(&line->y, (Rows){line->spare[3], 0});
    if (line->interleaved) {
        turn_pairs(x, cosines, sines, y.data, pairs, 2, 1);
    } else {
        turn_pairs(x, cosines, sines, y.data, pairs, 1, pairs);
    }
    memcpy(y.data + 2 * pairs, x + 2 * pairs, (size_t)(line->n - 2 * pairs) * sizeof *x);
    view_finish(&line->y, y);
}

void run_rope(const Work *work) {
    run_lines(work, rope_line, false);
}

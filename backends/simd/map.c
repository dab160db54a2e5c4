/* copy and the elementwise ops: block by block, so that a transpose moves whole cache lines. */
#include "backends/common/walk.h"
#include "backends/simd/functions.h"
#include "backends/simd/ops.h"
#include "backends/simd/view.h"

#include <stdlib.h>

enum { BLOCK_ELEMENTS = 4096, TRANSPOSED_SIDE = 64 };

typedef void RowFunction(const Real *first, const Real *second, Real alpha, Real *y, int64_t count);

typedef struct {
    const assay_problem *problem;
    Walk walk;
    RowFunction *function;
    Real alpha;
    int64_t height, width;
    int64_t down, across; /* blocks in a grid */
} Job;

#define MATH(name, x) vector_##name(x)
#define CHOOSE(condition, yes, no) vector_choose(condition, (yes) - (Vector){0}, no)
#define CONSTANT(value) ((Real)(value))
#define DEFINE_ROW(name, formula)                                                                  \
    static void name##_row(const Real *first, const Real *second,                                  \
                           __attribute__((unused)) Real alpha, Real *y, int64_t count) {           \
        for (int64_t j = 0; j < count; j += LANES) {                                               \
            Vector a = vector_load_or(first + j, count - j, 1);                                    \
            __attribute__((unused)) Vector b = vector_load_or(second + j, count - j, 1);           \
            vector_store_some(y + j, formula, count - j);                                          \
        }                                                                                          \
    }
#define NAME_ROW(name, formula) name##_row,

EACH_FUNCTION(DEFINE_ROW)
static RowFunction *const functions[] = {EACH_FUNCTION(NAME_ROW)};

static View block_of(const Job *job, int32_t operand, int64_t index) {
    View grid = view_of(&job->problem->operands[operand],
                        walk_offset(&job->walk, operand, index / (job->down * job->across)),
                        walk_grid(&job->walk, operand));
    return view_block(grid, index / job->across % job->down * job->height, job->height,
                      index % job->across * job->width, job->width);
}

static void copy_block(const void *job, int64_t index) {
    View x = block_of(job, 0, index);
    View y = block_of(job, 1, index);
    if (view_is_rows(&y)) {
        view_load(&x, view_rows(&y));
        return;
    }
    _Alignas(Vector) Real staged[BLOCK_ELEMENTS];
    view_store(&y, view_read(&x, (Rows){staged, x.grid.columns}));
}

static void map_block(const void *context, int64_t index) {
    const Job *job = context;
    int32_t last = job->problem->operand_count - 1;
    _Alignas(Vector) Real staged[2][BLOCK_ELEMENTS];
    View y = block_of(job, last, index);
    Rows inputs[2];
    for (int32_t operand = 0; operand < 2; operand++) {
        View input = block_of(job, operand, index);
        inputs[operand] = operand < last || operand == 0
                              ? view_read(&input, (Rows){staged[operand], y.grid.columns})
                              : inputs[0];
    }
    Rows results = view_target(&y, (Rows){staged[0], y.grid.columns});
    for (int64_t row = 0; row < y.grid.rows; row++) {
        job->function(row_of(inputs[0], row), row_of(inputs[1], row), job->alpha,
                      row_of(results, row), y.grid.columns);
    }
    view_finish(&y, results);
}

static void run_blocks(const Work *work, RowFunction *function) {
    const assay_problem *problem = work->problem;
    Job job = {problem, walk_of(problem), function, (Real)real_or(problem, "alpha", 1)};
    Grid x = walk_grid(&job.walk, 0);
    int64_t grids = walk_grid_count(&job.walk);
    if (grids == 0) {
        return;
    }
    bool transposing = x.row_stride != 0 && llabs(x.row_stride) < llabs(x.column_stride);
    job.width =
        least(x.columns, BLOCK_ELEMENTS / (transposing ? least(x.rows, TRANSPOSED_SIDE) : 1));
    job.height = least(x.rows, BLOCK_ELEMENTS / job.width);
    job.down = divide_up(x.rows, job.height);
    job.across = divide_up(x.columns, job.width);
    run_tasks(grids * job.down * job.across, threads_for(work, element_count(output_of(problem))),
              function != NULL ? map_block : copy_block, &job);
}

void run_copy(const Work *work) {
    run_blocks(work, NULL);
}

void run_map(const Work *work) {
    run_blocks(work, functions[work->mode]);
}

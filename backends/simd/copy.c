/* copy: block by block, so that a transpose reads and writes whole cache lines. */
#include "backends/common/walk.h"
#include "backends/simd/ops.h"
#include "backends/simd/view.h"

#include <stdlib.h>

enum { X, Y };
enum { BLOCK_ELEMENTS = 4096, TRANSPOSED_SIDE = 64, THREAD_ELEMENTS = 1 << 15 };

typedef struct {
    const assay_problem *problem;
    Walk walk;
    int64_t height, width;
    int64_t down, across; /* blocks in a grid */
} Job;

static View block_of(const Job *job, int32_t operand, int64_t index) {
    View grid = view_of(&job->problem->operands[operand],
                        walk_offset(&job->walk, operand, index / (job->down * job->across)),
                        walk_grid(&job->walk, operand));
    return view_block(grid, index / job->across % job->down * job->height, job->height,
                      index % job->across * job->width, job->width);
}

static void copy_block(const void *job, int64_t index) {
    View x = block_of(job, X, index);
    View y = block_of(job, Y, index);
    if (view_is_rows(&y)) {
        view_load(&x, view_rows(&y));
        return;
    }
    _Alignas(Vector) Real staged[BLOCK_ELEMENTS];
    view_store(&y, view_read(&x, (Rows){staged, x.grid.columns}));
}

void run_copy(const assay_problem *problem, int32_t threads) {
    Job job = {problem, walk_of(problem)};
    Grid x = walk_grid(&job.walk, X);
    int64_t grids = walk_grid_count(&job.walk);
    if (grids == 0) {
        return;
    }
    bool transposing = llabs(x.row_stride) < llabs(x.column_stride);
    job.width =
        least(x.columns, BLOCK_ELEMENTS / (transposing ? least(x.rows, TRANSPOSED_SIDE) : 1));
    job.height = least(x.rows, BLOCK_ELEMENTS / job.width);
    job.down = divide_up(x.rows, job.height);
    job.across = divide_up(x.columns, job.width);
    threads = (int32_t)least(threads, element_count(output_of(problem)) / THREAD_ELEMENTS);
    run_tasks(grids * job.down * job.across, threads, copy_block, &job);
}

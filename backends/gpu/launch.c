#include "backends/gpu/launch.h"

#include "backends/common/walk.h"

#include <stdlib.h>

enum { MOST_GROUPS = 65535 };

_Static_assert((int)KERNEL_RANK == (int)ASSAY_MAX_RANK, "an operand fits");
_Static_assert(sizeof(Arguments) + KERNEL_OPERANDS * sizeof(void *) <= 1024,
               "OpenCL promises no more room for parameters");

const KernelEntry kernel_entries[KERNEL_COUNT] = {
    [KERNEL_MATMUL_TILED] = {"matmul_tiled", FILE_MATMUL},
    [KERNEL_MATMUL_NAIVE] = {"matmul_naive", FILE_MATMUL},
    [KERNEL_COPY] = {"copy", FILE_COPY},
};

static void set_scalar(Launch *launch, int32_t index, double value) {
    if (variant_is_wide(launch->variant)) {
        launch->arguments.scalars[index].wide = value;
    } else {
        launch->arguments.scalars[index].narrow = (float)value;
    }
}

/* The first two integers count the tiles down and across. */
static void set_tiles(Launch *launch, int64_t grids, Grid grid, int64_t height, int64_t width) {
    int64_t *integers = launch->arguments.integers;
    integers[0] = divide_up(grid.rows, height);
    integers[1] = divide_up(grid.columns, width);
    launch->arguments.groups = grids * integers[0] * integers[1];
}

static void plan_matmul(const assay_problem *problem, Choices choices, Launch *launch) {
    Tiling tiling = tiling_for(choices.gpu, launch->variant);
    Gemm gemm = gemm_of(problem);
    if (choices.naive_matmul) {
        tiling.threads_down = tiling.threads_across = tiling.naive_side;
        tiling.own_rows = tiling.own_columns = 1;
    }
    launch->kernel = choices.naive_matmul ? KERNEL_MATMUL_NAIVE : KERNEL_MATMUL_TILED;
    launch->threads = (uint32_t)(tiling.threads_down * tiling.threads_across);
    set_tiles(launch, gemm.batch, gemm.grids[GEMM_C],
              (int64_t)tiling.threads_down * tiling.own_rows,
              (int64_t)tiling.threads_across * tiling.own_columns);
    launch->arguments.integers[2] = gemm.alpha != 0 ? gemm.k : 0;
    set_scalar(launch, 0, gemm.alpha);
    set_scalar(launch, 1, gemm.beta);
}

static void plan_copy(const assay_problem *problem, Choices choices, Launch *launch) {
    Tiling tiling = tiling_for(choices.gpu, launch->variant);
    Walk walk = walk_of(problem);
    Arguments *arguments = &launch->arguments;
    arguments->rank = walk.rank;
    for (int32_t i = 0; i < walk.operand_count; i++) {
        memcpy(arguments->operands[i].shape, walk.shape, sizeof walk.shape);
        memcpy(arguments->operands[i].strides, walk.strides[i], sizeof walk.shape);
    }
    Grid x = walk_grid(&walk, 0);
    int64_t side = tiling.map_side;
    bool transposing =
        llabs(x.row_stride) < llabs(x.column_stride) && least(x.rows, x.columns) >= side / 4;
    int64_t width_bits = 0;
    while (INT64_C(1) << width_bits < (transposing ? side : least(x.columns, side * side))) {
        width_bits++;
    }
    launch->kernel = KERNEL_COPY;
    launch->threads = (uint32_t)tiling.map_threads;
    set_tiles(launch, walk_grid_count(&walk), x, side * side >> width_bits,
              INT64_C(1) << width_bits);
    arguments->integers[2] = width_bits;
    arguments->integers[3] = transposing;
}

static void describe_operands(const assay_problem *problem, Launch *launch) {
    launch->arguments.rank = output_of(problem)->rank;
    for (int32_t i = 0; i < KERNEL_OPERANDS; i++) {
        const assay_tensor *tensor = &problem->operands[least(i, problem->operand_count - 1)];
        Operand *operand = &launch->arguments.operands[i];
        *operand = (Operand){(int64_t)tensor->offset, .dtype = (int32_t)tensor->dtype,
                             .element_size = tensor->element_size};
        memcpy(operand->shape, tensor->shape, sizeof operand->shape);
        memcpy(operand->strides, tensor->strides, sizeof operand->strides);
        launch->buffers[i] = tensor->buffer;
    }
}

assay_status launch_plan(const assay_problem *problem, Choices choices, Launch *launch,
                         assay_message *message) {
    static const struct {
        const char *op;
        void (*plan)(const assay_problem *problem, Choices choices, Launch *launch);
    } planners[] = {{"matmul", plan_matmul}, {"copy", plan_copy}};
    for (size_t i = 0; i < COUNT_OF(planners); i++) {
        if (!assay_is_op(problem, planners[i].op)) {
            continue;
        }
        *launch = (Launch){.variant = variant_of(problem)};
        describe_operands(problem, launch);
        planners[i].plan(problem, choices, launch);
        int64_t lines = divide_up(launch->arguments.groups, MOST_GROUPS);
        if (lines > MOST_GROUPS) {
            return assay_say(message, ASSAY_UNSUPPORTED, "it needs more than 2^32 groups");
        }
        launch->groups[0] = (uint32_t)divide_up(launch->arguments.groups, most(lines, 1));
        launch->groups[1] = (uint32_t)lines;
        return ASSAY_OK;
    }
    return assay_say(message, ASSAY_UNSUPPORTED, "there is no kernel for %s", problem->op);
}

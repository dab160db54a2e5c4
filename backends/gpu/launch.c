#include "backends/gpu/launch.h"

#include "backends/common/walk.h"

#include <stdlib.h>

enum { MOST_GROUPS = 65535 };

_Static_assert((int)KERNEL_RANK == (int)ASSAY_MAX_RANK, "an operand fits");
_Static_assert(sizeof(Arguments) + KERNEL_OPERANDS * sizeof(void *) <= 1024,
               "OpenCL promises no more room for parameters");

const KernelEntry kernel_entries[KERNEL_COUNT] = {
    [KERNEL_MATMUL_TILED] = {"matmul_tiled_kernel", FILE_MATMUL},
    [KERNEL_MATMUL_NAIVE] = {"matmul_naive_kernel", FILE_MATMUL},
    [KERNEL_COPY] = {"copy_kernel", FILE_COPY},
    [KERNEL_MAP] = {"map_kernel", FILE_MAP},
    [KERNEL_REDUCE] = {"reduce_kernel", FILE_ROWS},
    [KERNEL_SOFTMAX] = {"softmax_kernel", FILE_ROWS},
    [KERNEL_NORM] = {"norm_kernel", FILE_ROWS},
    [KERNEL_ATTENTION] = {"attention_kernel", FILE_ROWS},
    [KERNEL_ROPE] = {"rope_kernel", FILE_LAYERS},
    [KERNEL_CONV] = {"conv2d_kernel", FILE_LAYERS},
    [KERNEL_GATHER] = {"gather_kernel", FILE_LAYERS},
    [KERNEL_MULTIPLY_ADD] = {"multiply_add_kernel", FILE_CEILINGS},
    [KERNEL_STREAM] = {"stream_kernel", FILE_CEILINGS},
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

/* A map's output is also its third operand, if it has only two. */
static void plan_walk(const assay_problem *problem, Choices choices, Launch *launch) {
    Walk walk = walk_of(problem);
    Arguments *arguments = &launch->arguments;
    arguments->rank = walk.rank;
    for (int32_t i = 0; i < WALK_OPERANDS; i++) {
        memcpy(arguments->operands[i].shape, walk.shape, sizeof walk.shape);
        memcpy(arguments->operands[i].strides, walk.strides[least(i, walk.operand_count - 1)],
               sizeof walk.shape);
    }
    Grid x = walk_grid(&walk, 0);
    int64_t side = tiling_for(choices.gpu, launch->variant).map_side;
    bool transposing =
        llabs(x.row_stride) < llabs(x.column_stride) && least(x.rows, x.columns) >= side / 4;
    int64_t width_bits = 0;
    while (INT64_C(1) << width_bits < (transposing ? side : least(x.columns, side * side))) {
        width_bits++;
    }
    set_tiles(launch, walk_grid_count(&walk), x, side * side >> width_bits,
              INT64_C(1) << width_bits);
    arguments->integers[2] = width_bits;
    arguments->integers[3] = transposing;
    arguments->integers[4] = walk.operand_count > 2;
    set_scalar(launch, 0, real_or(problem, "alpha", 1));
}

static void plan_reduce(const assay_problem *problem, Choices choices, Launch *launch) {
    (void)choices;
    launch->arguments.groups = element_count(output_of(problem));
    launch->arguments.integers[0] = axis_of(problem);
}

static void plan_rows(const assay_problem *problem, Choices choices, Launch *launch) {
    (void)choices;
    const assay_tensor *y = output_of(problem);
    Arguments *arguments = &launch->arguments;
    int64_t columns = y->shape[y->rank - 1];
    launch->kernel = arguments->mode != ROWS_SOFTMAX ? KERNEL_NORM : launch->kernel;
    arguments->integers[0] = past_of(problem);
    arguments->integers[1] = launch->kernel == KERNEL_ATTENTION ? divide_up(columns, ROW_CHUNK) : 1;
    arguments->groups = element_count(y) / most(columns, 1) * arguments->integers[1];
    set_scalar(launch, 0, real_or(problem, launch->kernel == KERNEL_NORM ? "epsilon" : "scale", 1));
}

static void plan_elements(const assay_problem *problem, Choices choices, Launch *launch) {
    int64_t *integers = launch->arguments.integers;
    int64_t side = tiling_for(choices.gpu, launch->variant).map_side;
    integers[0] = element_count(output_of(problem));
    launch->arguments.groups = divide_up(integers[0], side * side);
    if (launch->kernel == KERNEL_ROPE) {
        integers[1] = problem->operands[1].shape[1];
        integers[2] = is_chosen(problem, "interleaved", "true");
    } else if (launch->kernel == KERNEL_GATHER) {
        integers[1] = axis_of(problem);
    } else {
        static const char *const keys[] = {"strides", "pads", "dilations", "group"};
        for (size_t i = 1; i < KERNEL_INTEGERS; i++) {
            integers[i] = assay_find_key(problem, keys[(i - 1) / 2])->integers[(i - 1) % 2];
        }
    }
}

static void describe_operands(const assay_problem *problem, Launch *launch) {
    launch->arguments.rank = output_of(problem)->rank;
    for (int32_t i = 0; i < KERNEL_OPERANDS; i++) {
        const assay_tensor *tensor = &problem->operands[least(i, problem->operand_count - 1)];
        Operand *operand = &launch->arguments.operands[i];
        *operand = (Operand){(int64_t)tensor->offset, .dtype = (int32_t)tensor->dtype};
        memcpy(operand->shape, tensor->shape, sizeof operand->shape);
        memcpy(operand->strides, tensor->strides, sizeof operand->strides);
        launch->buffers[i] = tensor->buffer;
    }
}

assay_status launch_plan(const Lowered *lowered, int32_t step, Choices choices, Launch *launch,
                         assay_message *message) {
    static const struct {
        KernelId kernel;
        void (*plan)(const assay_problem *problem, Choices choices, Launch *launch);
    } planners[FAMILY_COUNT] = {
        [FAMILY_PRODUCT] = {KERNEL_MATMUL_TILED, plan_matmul},
        [FAMILY_COPY] = {KERNEL_COPY, plan_walk},
        [FAMILY_MAP] = {KERNEL_MAP, plan_walk},
        [FAMILY_REDUCE] = {KERNEL_REDUCE, plan_reduce},
        [FAMILY_ROWS] = {KERNEL_SOFTMAX, plan_rows},
        [FAMILY_ATTENTION] = {KERNEL_ATTENTION, plan_rows},
        [FAMILY_ROPE] = {KERNEL_ROPE, plan_elements},
        [FAMILY_CONV] = {KERNEL_CONV, plan_elements},
        [FAMILY_GATHER] = {KERNEL_GATHER, plan_elements},
    };
    const assay_problem *problem = &lowered->steps[step];
    *launch = (Launch){planners[lowered->family].kernel, variant_of(problem, lowered->wide),
                       .arguments.mode = lowered->mode};
    launch->threads = (uint32_t)tiling_for(choices.gpu, launch->variant).map_threads;
    describe_operands(problem, launch);
    planners[lowered->family].plan(problem, choices, launch);
    int64_t lines = divide_up(launch->arguments.groups, MOST_GROUPS);
    launch->groups[0] = (uint32_t)divide_up(launch->arguments.groups, most(lines, 1));
    launch->groups[1] = (uint32_t)lines;
    return lines <= MOST_GROUPS
               ? ASSAY_OK
               : assay_say(message, ASSAY_UNSUPPORTED, "it needs more than 2^32 groups");
}

double launch_plan_ceiling(assay_dtype dtype, size_t size, Choices choices, Launch *launch) {
    enum { GROUPS = 4096, STEPS = 2048, WORD = 16 };
    *launch = (Launch){size > 0 ? KERNEL_STREAM : KERNEL_MULTIPLY_ADD,
                       dtype == ASSAY_F64 ? VARIANT_F64 : VARIANT_F32};
    Tiling tiling = tiling_for(choices.gpu, launch->variant);
    int64_t words = (int64_t)tiling.map_side * tiling.map_side;
    int64_t groups = size > 0 ? divide_up((int64_t)size / (2 * (int64_t)WORD), words) : GROUPS;
    launch->threads = (uint32_t)tiling.map_threads;
    launch->groups[0] = (uint32_t)groups;
    launch->groups[1] = 1;
    launch->arguments.integers[0] = size > 0 ? groups * words : STEPS;
    set_scalar(launch, 0, 0.5);
    set_scalar(launch, 1, 1);
    return 2 * (double)groups *
           (size > 0 ? (double)words * WORD
                     : (double)STEPS * tiling.map_threads * tiling.own_rows * tiling.own_columns);
}

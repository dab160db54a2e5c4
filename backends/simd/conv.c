/* conv2d, as products of the filters and what a block of pixels sees. */
#include "backends/simd/ops.h"
#include "backends/simd/product.h"

enum { PIXELS = 512 };

typedef struct {
    const assay_tensor *x, *w, *y;
    const int64_t *strides, *pads, *dilations;
    int64_t groups;
    int64_t height, width; /* of a block of y's pixels */
    int64_t down, across;  /* blocks */
    int64_t maps, parts;   /* of a group: in each part, and the parts */
} Convolution;

/* The outputs of a block that one tap finds inside the input, along one axis. */
typedef struct {
    int64_t from, count;
    int64_t input; /* of the first */
} Reach;

static Reach reach_of(const Convolution *job, int32_t axis, int64_t tap, int64_t first,
                      int64_t count) {
    int64_t stride = job->strides[axis];
    int64_t start = first * stride - job->pads[axis] + tap * job->dilations[axis];
    int64_t from = divide_up(most(-start, 0), stride);
    int64_t to = least(divide_up(most(job->x->shape[2 + axis] - start, 0), stride), count);
    return (Reach){from, most(to - from, 0), start + from * stride};
}

/* Lays out what the block's pixels see from `plane` on: a row of `columns` for each channel's taps.
 */
static void unfold(const Convolution *job, View plane, Grid block, int64_t row, int64_t column,
                   Rows columns) {
    int64_t taps = job->w->shape[2] * job->w->shape[3];
    int64_t pixels = block.rows * block.columns;
    for (int64_t tap = 0; tap < taps; tap++) {
        Reach down = reach_of(job, 0, tap / job->w->shape[3], row, block.rows);
        Reach across = reach_of(job, 1, tap % job->w->shape[3], column, block.columns);
        int64_t inside = down.count * across.count;
        View seen = inside > 0 ? view_block(plane, down.input, 1, across.input, 1) : plane;
        seen.grid = (Grid){down.count, across.count,
                           plane.grid.row_stride * (down.count > 1 ? job->strides[0] : 1),
                           plane.grid.column_stride * (across.count > 1 ? job->strides[1] : 1)};
        for (int64_t channel = 0; channel < job->w->shape[1];
             channel++, seen.first += job->x->strides[1]) {
            Real *target = row_of(columns, channel * taps + tap);
            if (inside < pixels) {
                memset(target, 0, (size_t)pixels * sizeof *target);
            }
            if (inside > 0) {
                view_load(&seen,
                          (Rows){target + down.from * block.columns + across.from, block.columns});
            }
        }
    }
}

/* `count` planes as the rows of a matrix, if each one's pixels are evenly spaced. */
static bool planes_as_rows(View *plane, int64_t count, int64_t stride) {
    Grid grid = plane->grid;
    bool even = grid.rows == 1 || grid.row_stride == grid.columns * grid.column_stride;
    plane->grid = even ? (Grid){count, grid.rows * grid.columns, stride, grid.column_stride} : grid;
    return even;
}

/* Whether each pixel of y sees just the pixel of x that is in its place. */
static bool is_pointwise(const Convolution *job) {
    bool pointwise = true;
    for (int32_t axis = 0; axis < 2; axis++) {
        pointwise &= job->w->shape[2 + axis] == 1 && job->strides[axis] == 1 &&
                     job->x->shape[2 + axis] == job->y->shape[2 + axis];
    }
    return pointwise;
}

/* One group's filters as a matrix: where they lie, if they are dense there. */
static View filters_of(const Convolution *job, int64_t first, int64_t maps, Real *spare) {
    const assay_tensor *w = job->w;
    int64_t taps = w->shape[2] * w->shape[3];
    int64_t terms = w->shape[1] * taps;
    if (w->strides[3] == 1 && w->strides[2] == w->shape[3] && w->strides[1] == taps) {
        return view_of(w, first * w->strides[0], (Grid){maps, terms, w->strides[0], 1});
    }
    for (int64_t i = 0; i < maps * w->shape[1]; i++) {
        View filter = plane_of(w, first + i / w->shape[1], i % w->shape[1]);
        view_load(&filter, (Rows){spare + i * taps, w->shape[3]});
    }
    return view_of_rows((Rows){spare, terms}, maps, terms);
}

static void convolve(const void *context, int64_t index) {
    const Convolution *job = context;
    int64_t all_maps = job->w->shape[0] / job->groups;
    int64_t first = index % job->parts * job->maps;
    int64_t maps = least(job->maps, all_maps - first);
    index /= job->parts;
    int64_t column = index % job->across * job->width;
    int64_t row = index / job->across % job->down * job->height;
    int64_t group = index / (job->across * job->down) % job->groups;
    int64_t member = index / (job->across * job->down * job->groups);
    first += group * all_maps;
    int64_t channels = job->w->shape[1];
    int64_t taps = job->w->shape[2] * job->w->shape[3];
    View block = view_block(plane_of(job->y, member, first), row, job->height, column, job->width);
    int64_t pixels = block.grid.rows * block.grid.columns;
    int64_t stride = odd_lines(pixels);
    void *scratch;
    Rows columns = {
        scratch_after_product((channels * taps + maps) * stride + maps * channels * taps, &scratch),
        stride};
    Rows sums = {row_of(columns, channels * taps), stride};
    View plane = plane_of(job->x, member, group * channels);
    Product product = {filters_of(job, first, maps, row_of(sums, maps)),
                       view_block(plane, row, job->height, column, job->width), block, 1, 0};
    if (!is_pointwise(job) || !planes_as_rows(&product.b, channels, job->x->strides[1])) {
        unfold(job, plane, block.grid, row, column, columns);
        product.b = view_of_rows(columns, channels * taps, pixels);
    }
    bool in_place = planes_as_rows(&product.c, maps, job->y->strides[1]);
    product.c = in_place ? product.c : view_of_rows(sums, maps, pixels);
    product_multiply(&product, scratch);
    for (int64_t map = 0; !in_place && map < maps; map++, block.first += job->y->strides[1]) {
        view_store(&block, (Rows){row_of(sums, map), block.grid.columns});
    }
}

void run_conv(const Work *work) {
    const assay_problem *problem = work->problem;
    const assay_tensor *y = output_of(problem);
    if (element_count(y) == 0) {
        return;
    }
    Convolution job = {&problem->operands[0],
                       &problem->operands[1],
                       y,
                       assay_find_key(problem, "strides")->integers,
                       assay_find_key(problem, "pads")->integers,
                       assay_find_key(problem, "dilations")->integers,
                       assay_find_key(problem, "group")->integers[0],
                       .width = least(y->shape[3], PIXELS)};
    /* With too few blocks for the threads, whichever of the maps and the pixels are more are cut.
     */
    int32_t threads =
        threads_for(work, element_count(y) * (1 + product_of_sizes(job.w->shape + 1, 3) / 16));
    int64_t maps = job.w->shape[0] / job.groups;
    job.across = divide_up(y->shape[3], job.width);
    job.down = divide_up(y->shape[2], PIXELS / job.width);
    int64_t wanted = divide_up(most(threads, 1), y->shape[0] * job.groups * job.across);
    bool by_maps = job.down < wanted && maps > y->shape[2] * y->shape[3];
    job.maps = divide_up(maps, by_maps ? divide_up(wanted, job.down) : 1);
    job.parts = divide_up(maps, job.maps);
    job.height = divide_up(y->shape[2], by_maps ? job.down : round_up(job.down, wanted));
    job.down = divide_up(y->shape[2], job.height);
    run_tasks(y->shape[0] * job.groups * job.down * job.across * job.parts, threads, convolve,
              &job);
}

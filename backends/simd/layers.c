/* attention and conv2d, as products of blocks that stay in cache. */
#include "backends/simd/ops.h"
#include "backends/simd/product.h"

enum { MOST_QUERIES = 96, SCORES = 1 << 17, PIXELS = 512 };

static View view_of_rows(Rows rows, int64_t count, int64_t length) {
    return (View){(char *)rows.data, REAL_DTYPE, sizeof(Real), {count, length, rows.stride, 1}};
}

/* The last two axes, at one index of the first two. */
static View plane_of(const assay_tensor *tensor, int64_t first, int64_t second) {
    return view_of(tensor, first * tensor->strides[0] + second * tensor->strides[1],
                   grid_of(tensor));
}

/* Scratch memory for a product, and then for this many Real. */
static Real *scratch_after_product(int64_t count, void **scratch) {
    *scratch = scratch_memory(product_scratch_size() + (size_t)count * sizeof(Real));
    return (Real *)*scratch + product_scratch_size() / sizeof(Real);
}

static int64_t queries_at_once(const assay_problem *problem) {
    return least(most(SCORES / most(problem->operands[1].shape[2], 1), TILE_ROWS), MOST_QUERIES);
}

static void attend(const void *work, int64_t index) {
    const assay_problem *problem = ((const Work *)work)->problem;
    const assay_tensor *operands = problem->operands;
    int64_t height = queries_at_once(problem);
    int64_t blocks = divide_up(operands[0].shape[2], height);
    int64_t row = index % blocks * height;
    int64_t head = index / blocks % operands[0].shape[1];
    int64_t member = index / blocks / operands[0].shape[1];
    int64_t shared = head / (operands[0].shape[1] / operands[1].shape[1]);
    View q = view_block(plane_of(&operands[0], member, head), row, height, 0, INT64_MAX);
    View y = view_block(plane_of(&operands[3], member, head), row, height, 0, INT64_MAX);
    int64_t keys = least(most(row + q.grid.rows + past_of(problem), 0), operands[1].shape[2]);
    void *scratch;
    Rows scores = {.stride = round_up(keys, 2 * LANES) + LANES};
    scores.data = scratch_after_product(q.grid.rows * scores.stride, &scratch);
    View weights = view_of_rows(scores, q.grid.rows, keys);
    View k = view_block(plane_of(&operands[1], member, shared), 0, keys, 0, INT64_MAX);
    View v = view_block(plane_of(&operands[2], member, shared), 0, keys, 0, INT64_MAX);
    product_multiply(&(Product){q, view_transposed(k), weights, 1, 0}, scratch);
    for (int64_t i = 0; i < q.grid.rows; i++) {
        softmax_row(row_of(scores, i), (Real)real_or(problem, "scale", 1),
                    least(most(row + i + past_of(problem) + 1, 0), keys), row_of(scores, i), keys);
    }
    product_multiply(&(Product){weights, v, y, 1, 0}, scratch);
}

void run_attention(const Work *work) {
    const assay_tensor *y = output_of(work->problem);
    if (element_count(y) > 0) {
        run_tasks(
            y->shape[0] * y->shape[1] * divide_up(y->shape[2], queries_at_once(work->problem)),
            threads_for(work, element_count(y) * (1 + work->problem->operands[1].shape[2] / 8)),
            attend, work);
    }
}

typedef struct {
    const assay_tensor *x, *w, *y;
    const int64_t *strides, *pads, *dilations;
    int64_t groups;
    int64_t height, width; /* of a block of y's pixels */
    int64_t down, across;  /* blocks */
} Convolution;

/* Lays out what the block's pixels see of one channel: a row of `columns` for each tap. */
static void unfold(const Convolution *job, View plane, View block, int64_t row, int64_t column,
                   Real *line, Rows columns) {
    int64_t taps = job->w->shape[3];
    int64_t left = column * job->strides[1] - job->pads[1];
    int64_t reach = (block.grid.columns - 1) * job->strides[1] + (taps - 1) * job->dilations[1] + 1;
    int64_t first = least(most(left, 0), plane.grid.columns);
    int64_t count = most(least(left + reach, plane.grid.columns) - first, 0);
    for (int64_t step = 0; step < block.grid.rows * job->w->shape[2]; step++) {
        int64_t i = step / job->w->shape[2];
        int64_t down = step % job->w->shape[2];
        int64_t at = (row + i) * job->strides[0] - job->pads[0] + down * job->dilations[0];
        int64_t inside = at >= 0 && at < plane.grid.rows ? count : 0;
        View part = view_block(plane, inside > 0 ? at : 0, 1, first, inside);
        const Real *values = view_read(&part, (Rows){line, 0}).data;
        for (int64_t tap = 0; tap < taps; tap++) {
            Real *target = row_of(columns, down * taps + tap) + i * block.grid.columns;
            int64_t start = left + tap * job->dilations[1] - first;
            int64_t from = least(divide_up(most(-start, 0), job->strides[1]), block.grid.columns);
            int64_t to =
                most(least(divide_up(most(inside - start, 0), job->strides[1]), block.grid.columns),
                     from);
            memset(target, 0, (size_t)from * sizeof *target);
            for (int64_t j = from; j < to; j++) {
                target[j] = values[start + j * job->strides[1]];
            }
            memset(target + to, 0, (size_t)(block.grid.columns - to) * sizeof *target);
        }
    }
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
    int64_t column = index % job->across * job->width;
    int64_t row = index / job->across % job->down * job->height;
    int64_t group = index / (job->across * job->down) % job->groups;
    int64_t member = index / (job->across * job->down * job->groups);
    int64_t maps = job->w->shape[0] / job->groups;
    int64_t channels = job->w->shape[1];
    int64_t taps = job->w->shape[2] * job->w->shape[3];
    View block =
        view_block(plane_of(job->y, member, group * maps), row, job->height, column, job->width);
    int64_t pixels = block.grid.rows * block.grid.columns;
    int64_t stride = round_up(pixels, 2 * LANES) + LANES;
    void *scratch;
    Rows columns = {scratch_after_product((channels * taps + maps) * stride +
                                              maps * channels * taps + job->x->shape[3],
                                          &scratch),
                    stride};
    Rows sums = {row_of(columns, channels * taps), stride};
    Real *filters = row_of(sums, maps);
    for (int64_t channel = 0; channel < channels; channel++) {
        unfold(job, plane_of(job->x, member, group * channels + channel), block, row, column,
               filters + maps * channels * taps, (Rows){row_of(columns, channel * taps), stride});
    }
    product_multiply(&(Product){filters_of(job, group * maps, maps, filters),
                                view_of_rows(columns, channels * taps, pixels),
                                view_of_rows(sums, maps, pixels), 1, 0},
                     scratch);
    for (int64_t map = 0; map < maps; map++, block.first += job->y->strides[1]) {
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
    job.height = least(y->shape[2], PIXELS / job.width);
    job.down = divide_up(y->shape[2], job.height);
    job.across = divide_up(y->shape[3], job.width);
    run_tasks(
        y->shape[0] * job.groups * job.down * job.across,
        threads_for(work, element_count(y) * (1 + product_of_sizes(job.w->shape + 1, 3) / 16)),
        convolve, &job);
}

/* attention and conv2d, as products of blocks that stay in cache. */
#include "backends/simd/ops.h"
#include "backends/simd/product.h"

enum { MOST_QUERIES = 96, SCORES = 1 << 17, PIXELS = 512 };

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

/* With one query for each head, the heads that share their keys are the rows of one product. */
typedef struct {
    assay_tensor q, y;
    const assay_tensor *k, *v;
    Real scale;
    int64_t past, advance; /* a row sees `advance` more keys than the last */
    int64_t height, blocks;
} Attention;

static void attend(const void *context, int64_t index) {
    const Attention *job = context;
    int64_t row = index % job->blocks * job->height;
    int64_t head = index / job->blocks % job->q.shape[1];
    int64_t member = index / job->blocks / job->q.shape[1];
    int64_t shared = head / (job->q.shape[1] / job->k->shape[1]);
    View q = view_block(plane_of(&job->q, member, head), row, job->height, 0, INT64_MAX);
    View y = view_block(plane_of(&job->y, member, head), row, job->height, 0, INT64_MAX);
    int64_t seen = row * job->advance + job->past + 1;
    int64_t keys = least(most(seen + (q.grid.rows - 1) * job->advance, 0), job->k->shape[2]);
    void *scratch;
    Rows scores = {.stride = round_up(keys, 2 * LANES) + LANES};
    scores.data = scratch_after_product(q.grid.rows * scores.stride, &scratch);
    View weights = view_of_rows(scores, q.grid.rows, keys);
    View k = view_block(plane_of(job->k, member, shared), 0, keys, 0, INT64_MAX);
    View v = view_block(plane_of(job->v, member, shared), 0, keys, 0, INT64_MAX);
    product_multiply(&(Product){q, view_transposed(k), weights, 1, 0}, scratch);
    for (int64_t i = 0; i < q.grid.rows; i++, seen += job->advance) {
        Real *line = row_of(scores, i);
        softmax_row(line, job->scale, least(most(seen, 0), keys), line, keys,
                    (Ahead){{scratch, 0}, {scratch, 0}});
    }
    product_multiply(&(Product){weights, v, y, 1, 0}, scratch);
}

void run_attention(const Work *work) {
    const assay_problem *problem = work->problem;
    const assay_tensor *operands = problem->operands;
    Attention job = {operands[0],
                     operands[3],
                     &operands[1],
                     &operands[2],
                     (Real)real_or(problem, "scale", 1),
                     past_of(problem),
                     operands[0].shape[2] > 1};
    if (element_count(&job.y) == 0) {
        return;
    }
    for (assay_tensor *rows = &job.q; job.advance == 0 && rows != NULL;
         rows = rows == &job.q ? &job.y : NULL) {
        rows->shape[2] = rows->shape[1] / job.k->shape[1];
        rows->strides[2] = rows->strides[1];
        rows->shape[1] = job.k->shape[1];
        rows->strides[1] *= rows->shape[2];
    }
    int64_t keys = job.k->shape[2];
    job.height = even_part(
        job.q.shape[2], least(most(SCORES / most(keys, 1), 2 * (int64_t)TILE_ROWS), MOST_QUERIES),
        TILE_ROWS);
    job.blocks = divide_up(job.q.shape[2], job.height);
    run_tasks(job.y.shape[0] * job.y.shape[1] * job.blocks,
              threads_for(work, element_count(&job.y) * (1 + keys / 8)), attend, &job);
}

typedef struct {
    const assay_tensor *x, *w, *y;
    const int64_t *strides, *pads, *dilations;
    int64_t groups;
    int64_t height, width; /* of a block of y's pixels */
    int64_t down, across;  /* blocks */
    int64_t maps, parts;   /* of a group: in each part, and the parts */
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
    product_multiply(&(Product){filters_of(job, first, maps, filters),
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

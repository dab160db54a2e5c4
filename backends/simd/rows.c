/* Ops that take one line at a time: softmax, the norms, rope and gather. */
#include "backends/simd/functions.h"
#include "backends/simd/ops.h"
#include "backends/simd/unpack.h"
#include "backends/simd/view.h"

enum { TASK_ELEMENTS = 1 << 15, SIDE_BY_SIDE = 4 };

/* What a task knows of its lines. */
typedef struct {
    const assay_problem *problem;
    int32_t mode;
    int64_t n;
    double scalar; /* the scale, or epsilon */
    int64_t past;
    bool interleaved;
    Real *spare[4];         /* scratch rows of length n */
    const Real *weights[2]; /* a norm's scale and bias, once they are read */
    /* The current line of the first input and of the output, and its row in its matrix. */
    View x, y;
    int64_t index, row;
    Ahead ahead;
} Line;

typedef struct {
    const Work *work;
    int64_t lines, lines_per_task;
    void (*take)(Line *line);
    bool streams;
} Job;

INLINE const Real *read_line(View line, Real *spare) {
    return view_read(&line, (Rows){spare, 0}).data;
}

/* The next line, or a later one if lines are short. */
INLINE Stream stream_after(const View *line, const assay_tensor *tensor) {
    if (line->grid.column_stride != 1) {
        return (Stream){line->data, 0};
    }
    int64_t bytes = view_bytes(line, tensor->rank > 1 ? tensor->strides[tensor->rank - 2] : 0);
    bytes *= bytes < FETCH_DISTANCE / 4 ? 16 : bytes < FETCH_DISTANCE ? 4 : 1;
    return (Stream){view_address(line) + bytes, view_bytes(line, LANES)};
}

static void take_lines(const void *context, int64_t task) {
    const Job *job = context;
    const assay_problem *problem = job->work->problem;
    const assay_tensor *x = &problem->operands[0];
    const assay_tensor *y = output_of(problem);
    int32_t last = y->rank - 1;
    Line line = {problem,
                 job->work->mode,
                 y->shape[last],
                 real_or(problem, "epsilon", real_or(problem, "scale", 1)),
                 past_of(problem),
                 is_chosen(problem, "interleaved", "true"),
                 .index = task * job->lines_per_task};
    size_t stride = (size_t)round_up(line.n, LANES);
    line.spare[0] = scratch_memory(COUNT_OF(line.spare) * stride * sizeof(Real));
    for (size_t i = 1; i < COUNT_OF(line.spare); i++) {
        line.spare[i] = line.spare[i - 1] + stride;
    }
    int64_t rows = last > 0 ? y->shape[last - 1] : 1;
    line.row = line.index % rows;
    for (int64_t end = least(line.index + job->lines_per_task, job->lines); line.index < end;
         line.index++) {
        line.x = line_view(x, last, problem->operands[1].is_index ? 0 : line.index);
        line.y = line_view(y, last, line.index);
        line.y.streams = job->streams;
        line.ahead = (Ahead){stream_after(&line.x, x), stream_after(&line.y, y)};
        line.ahead.y.step = line.y.streams ? 0 : line.ahead.y.step;
        job->take(&line);
        line.row = line.row + 1 < rows ? line.row + 1 : 0;
    }
    end_streaming();
}

static void run_lines(const Work *work, void (*take)(Line *line), bool streams) {
    const assay_tensor *y = output_of(work->problem);
    int64_t n = most(y->shape[y->rank - 1], 1);
    Job job = {work, element_count(y) / n, divide_up(TASK_ELEMENTS, n), take, streams};
    run_tasks(divide_up(job.lines, job.lines_per_task), threads_for(work, element_count(y)),
              take_lines, &job);
}

INLINE void fetch_next(Ahead *ahead) {
    fetch_soon(ahead->x.next, 0);
    fetch_soon(ahead->y.next, 0);
    ahead->x.next += ahead->x.step;
    ahead->y.next += ahead->y.step;
}

/* Joins the terms that a row's vectors make, on several chains, with `filler` past its end. Memory
 * is kept busy from `ahead`. */
#define JOIN_ROW(total, join, term, x, n, filler)                                                  \
    do {                                                                                           \
        Vector chains[SIDE_BY_SIDE] = {total, total, total, total};                                \
        int64_t j = 0;                                                                             \
        for (; j + SIDE_BY_SIDE * LANES <= (n); j += SIDE_BY_SIDE * LANES) {                       \
            fetch_next(&ahead);                                                                    \
            UNROLLED                                                                               \
            for (int64_t i = 0; i < SIDE_BY_SIDE; i++) {                                           \
                Vector v = vector_load((x) + j + i * LANES);                                       \
                chains[i] = join(term, chains[i]);                                                 \
            }                                                                                      \
        }                                                                                          \
        for (; j < (n); j += LANES) {                                                              \
            Vector v = vector_load_or((x) + j, (n)-j, filler);                                     \
            chains[0] = join(term, chains[0]);                                                     \
        }                                                                                          \
        (total) = join(join(chains[0], chains[1]), join(chains[2], chains[3]));                    \
        FOLD(total, join, 1)                                                                       \
    } while (false)

/* A NaN need not be the largest, since it reaches the sum. */
Real softmax_terms(const Real *x, Real scale, int64_t n, Real *terms, Ahead ahead) {
    Vector largest = vector_of((Real)-HUGE_VAL);
    JOIN_ROW(largest, at_least, scale * v, x, n, x[0]);
    Vector sums = {0};
    int64_t j = 0;
    for (; j + LANES <= n; j += LANES) {
        fetch_next(&ahead);
        Vector term = vector_exp(scale * vector_load(x + j) - largest);
        vector_store(terms + j, term);
        sums += term;
    }
    if (j < n) {
        Vector term = vector_exp(scale * vector_load_or(x + j, n - j, x[j]) - largest);
        vector_store_part(terms + j, term, n - j);
        sums += vector_choose(first_lanes(n - j), term, (Vector){0});
    }

    return 1 / vector_sum(sums);
}

/* (x - mean) factor, times a scale and plus a bias where there are any. */
typedef struct {
    const Real *x, *scale, *bias;
    Real mean, factor;
} Affine;

INLINE Vector affine_at(const Affine *affine, int64_t j, int64_t count) {
    Vector value = (vector_read(REAL_DTYPE, (const char *)affine->x, j, count) - affine->mean) *
                   affine->factor;
    if (affine->scale != NULL) {
        value *= vector_read(REAL_DTYPE, (const char *)affine->scale, j, count);
    }
    return affine->bias != NULL
               ? value + vector_read(REAL_DTYPE, (const char *)affine->bias, j, count)
               : value;
}

INLINE void write_as(assay_dtype dtype, char *target, int64_t n, bool streams, Affine affine,
                     Ahead ahead) {
    int64_t j = streams ? least(elements_to_align(dtype, target), n) : 0;
    streams = streams && can_stream(dtype, target + j * plain_size(dtype));
    if (j > 0) {
        vector_write(dtype, target, 0, j, affine_at(&affine, 0, j));
    }
    for (; j + LANES <= n; j += LANES) {
        if (affine.scale != NULL) { /* a softmax has fetched its next line already */
            fetch_next(&ahead);
        }
        vector_put(dtype, target, j, affine_at(&affine, j, LANES), streams);
    }
    if (j < n) {
        vector_write(dtype, target, j, n - j, affine_at(&affine, j, n - j));
    }
}

#define WRITE_AS(type)                                                                             \
    if (dtype == (type)) {                                                                         \
        write_as(type, target, n, streams, affine, ahead);                                         \
    }

/* The first n elements. */
INLINE void write_line(const View *y, int64_t n, Affine affine, Ahead ahead, Real *spare) {
    bool in_place = is_plain(y->dtype) && y->grid.column_stride == 1;
    bool streams = in_place && y->streams;
    assay_dtype dtype = in_place ? y->dtype : REAL_DTYPE;
    char *target = in_place ? view_address(y) : (char *)spare;
    EACH_PLAIN_TYPE(WRITE_AS)
    if (!in_place) {
        View part = view_block(*y, 0, 1, 0, n);
        view_store(&part, (Rows){spare, 0});
    }
}

static void softmax_line(Line *line) {
    int64_t visible = least(most(line->row + line->past + 1, 0), line->n);
    Real *terms = view_target(&line->y, (Rows){line->spare[0], 0}).data;
    Real factor = softmax_terms(read_line(line->x, line->spare[0]), (Real)line->scalar, visible,
                                terms, line->ahead);
    write_line(&line->y, visible, (Affine){terms, .factor = factor}, line->ahead, line->spare[0]);
    if (visible < line->n) {
        View part = view_block(line->y, 0, 1, visible, INT64_MAX);
        view_store(&part,
                   (Rows){memset(line->spare[0], 0, (size_t)part.grid.columns * sizeof *terms), 0});
    }
}

static void norm_line(Line *line) {
    bool centred = line->mode == ROWS_LAYER_NORM;
    int64_t n = line->n;
    for (int32_t i = 0; i <= centred && line->weights[i] == NULL; i++) {
        line->weights[i] =
            read_line(line_view(&line->problem->operands[1 + i], 0, 0), line->spare[1 + i]);
    }
    const Real *x = read_line(line->x, line->spare[0]);
    Ahead ahead = line->ahead;
    Vector mean = {0};
    if (centred) {
        JOIN_ROW(mean, vector_add, v, x, n, 0);
        mean /= (Real)n;
    }
    Vector squares = {0};
    JOIN_ROW(squares, vector_add, (v - mean) * (v - mean), x, n, mean[0]);
    Real factor = (Real)(1 / sqrt((double)squares[0] / (double)n + line->scalar));
    write_line(&line->y, n, (Affine){x, line->weights[0], line->weights[1], mean[0], factor}, ahead,
               line->spare[0]);
}

/* Streaming does not pay where lines often end within a cache line, nor in softmax's short last
 * pass. */
void run_rows(const Work *work) {
    const assay_tensor *y = output_of(work->problem);
    uintptr_t bytes = (uintptr_t)(y->shape[y->rank - 1] * y->element_size);
    bool whole = (bytes | (uintptr_t)y->data) % CACHE_LINE == 0 || bytes >= 8192;
    bool softmax = work->mode == ROWS_SOFTMAX;
    run_lines(work, softmax ? softmax_line : norm_line, work->streams && whole && !softmax);
}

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

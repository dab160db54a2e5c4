/* matmul: turns the product the way that suits the tiles, and shares it out between threads. */
#include "backends/simd/ops.h"
#include "backends/simd/product.h"

#include <stdlib.h>

/* Multiply-adds, or their worth in reading b, that repay waking a thread. */
#define THREAD_WORK 4e5

enum { TRIANGLE_BAND = 192 };

typedef struct {
    const assay_problem *problem;
    Product first;
    bool transposed;
    int64_t run; /* of evenly spaced members of the batch */
    int64_t strides[GEMM_OPERANDS];
    int64_t row_parts, column_parts;
    int64_t height, width;
    bool lower; /* of a triangle */
} Job;

/* Vectors run along c's rows. A product with only a few columns is better off with a few rows. */
static bool is_better_transposed(const Gemm *gemm) {
    const Grid *c = &gemm->grids[GEMM_C];
    if (least(gemm->m, gemm->n) <= LANES / 2 && most(gemm->m, gemm->n) > LANES && gemm->k > LANES) {
        return gemm->n < gemm->m;
    }
    return gemm->m > 1 && (gemm->n == 1 || llabs(c->row_stride) < llabs(c->column_stride));
}

static Product member_of(const Job *job, int64_t index) {
    Product product = job->first;
    View *views[] = {job->transposed ? &product.b : &product.a,
                     job->transposed ? &product.a : &product.b, &product.c};
    int64_t within = index < job->run ? index : index % job->run;
    for (int32_t operand = 0; operand < GEMM_OPERANDS; operand++) {
        int64_t offset = index > within ? gemm_offset(job->problem, operand, index - within) : 0;
        views[operand]->first += offset + within * job->strides[operand];
    }
    return product;
}

static void multiply_member(const void *job, int64_t index) {
    Product product = member_of(job, index);
    product_multiply(&product, scratch_memory(product_scratch_size()));
}

static void multiply_block(Product product, int64_t row, int64_t rows, int64_t column,
                           int64_t columns) {
    product.a = view_block(product.a, row, rows, 0, INT64_MAX);
    product.b = view_block(product.b, 0, INT64_MAX, column, columns);
    product.c = view_block(product.c, row, rows, column, columns);
    product_multiply(&product, scratch_memory(product_scratch_size()));
}

static void multiply_part(const void *context, int64_t index) {
    const Job *job = context;
    multiply_block(member_of(job, index / (job->row_parts * job->column_parts)),
                   index / job->column_parts % job->row_parts * job->height, job->height,
                   index % job->column_parts * job->width, job->width);
}

/* A square on the diagonal is one whole block and two smaller squares. */
static void multiply_diagonal(const Job *job, int64_t start, int64_t size) {
    int64_t half = size / 2;
    if (size == 1) {
        multiply_block(job->first, start, 1, start, 1);
        return;
    }
    if (job->lower) {
        multiply_block(job->first, start + half, size - half, start, half);
    } else {
        multiply_block(job->first, start, half, start + half, size - half);
    }
    multiply_diagonal(job, start, half);
    multiply_diagonal(job, start + half, size - half);
}

static void multiply_band(const void *context, int64_t index) {
    const Job *job = context;
    int64_t n = job->first.c.grid.rows;
    int64_t row = index * TRIANGLE_BAND;
    int64_t rows = least(n - row, TRIANGLE_BAND);
    multiply_block(job->first, row, rows, job->lower ? 0 : row + rows, job->lower ? row : n);
    multiply_diagonal(job, row, rows);
}

/* Each part packs its own b, and reads its own a, so the cheapest is the largest part's area plus
 * some weight for its sides. */
static void cut(Job *job, int64_t parts) {
    const Grid *c = &job->first.c.grid;
    int64_t cheapest = INT64_MAX;
    for (int64_t down = 1; down <= parts; down++) {
        int64_t height = round_up(divide_up(c->rows, down), TILE_ROWS);
        int64_t width = round_up(divide_up(c->columns, parts / down), LANES);
        int64_t cost = height * width + 16 * width + 8 * height;
        if (cost < cheapest) {
            cheapest = cost;
            job->height = height;
            job->width = width;
        }
    }
    job->row_parts = divide_up(c->rows, job->height);
    job->column_parts = divide_up(c->columns, job->width);
}

void run_matmul(const Work *work) {
    const assay_problem *problem = work->problem;
    Gemm gemm = gemm_of(problem);
    if (gemm.batch == 0 || gemm.m == 0 || gemm.n == 0) {
        return;
    }
    View a = view_of(&problem->operands[GEMM_A], 0, gemm.grids[GEMM_A]);
    View b = view_of(&problem->operands[GEMM_B], 0, gemm.grids[GEMM_B]);
    View c = view_of(&problem->operands[GEMM_C], 0, gemm.grids[GEMM_C]);
    Job job = {problem, {a, b, c, (Real)gemm.alpha, (Real)gemm.beta}, is_better_transposed(&gemm)};
    if (job.transposed) {
        job.first.a = view_transposed(b);
        job.first.b = view_transposed(a);
        job.first.c = view_transposed(c);
    }
    job.run = gemm_even_run(problem, job.strides);
    double terms = (double)gemm.batch * (double)(job.first.c.grid.rows + 4) *
                   (double)job.first.c.grid.columns * (double)(gemm.k + 4);
    int32_t threads = (int32_t)least(work->threads, (int64_t)(terms / THREAD_WORK));
    if (work->mode != TRIANGLE_NONE) {
        job.lower = (work->mode == TRIANGLE_LOWER) != job.transposed;
        run_tasks(divide_up(gemm.m, TRIANGLE_BAND), threads, multiply_band, &job);
        return;
    }
    if (threads <= 1 || gemm.batch % threads == 0 || gemm.batch >= 8 * (int64_t)threads) {
        run_tasks(gemm.batch, threads, multiply_member, &job);
        return;
    }
    cut(&job, threads);
    run_tasks(gemm.batch * job.row_parts * job.column_parts, threads, multiply_part, &job);
}

/* c = alpha a b + beta c. A group computes one tile of one matrix of the batch. */

#define TILE_ROWS (THREADS_DOWN * OWN_ROWS)
#define TILE_COLUMNS (THREADS_ACROSS * OWN_COLUMNS)
#define TILE_THREADS (THREADS_DOWN * THREADS_ACROSS)
#define NAIVE_THREADS (NAIVE_SIDE * NAIVE_SIDE)

/* Part of a matrix, from some element to its far corner. */
typedef struct {
    Elements elements;
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} Matrix;

FUNCTION Matrix matrix_of(GLOBAL char *buffer, const Arguments *arguments, int32_t index,
                          int64_t member, int64_t row, int64_t column) {
    const Operand *operand = &arguments->operands[index];
    const int64_t *batch = arguments->operands[2].shape;
    int64_t last = arguments->rank - 1;
    int64_t first = row * operand->strides[last - 1] + column * operand->strides[last];
    for (int64_t axis = last - 2; axis >= 0 && member > 0; axis--) {
        first +=
            member % batch[axis] / (batch[axis] / operand->shape[axis]) * operand->strides[axis];
        member /= batch[axis];
    }
    Matrix matrix = {elements_of(buffer, operand, first), operand->shape[last - 1] - row,
                     operand->shape[last] - column, operand->strides[last - 1],
                     operand->strides[last]};
    return matrix;
}

typedef struct {
    Matrix a, b, c;
    int64_t depth;
    int64_t above; /* the diagonal, of its first element */
    int32_t triangle;
} Tile;

FUNCTION Tile tile_of(GLOBAL char *a, GLOBAL char *b, GLOBAL char *c, const Arguments *arguments,
                      int32_t height, int32_t width) {
    int64_t down = arguments->integers[0];
    int64_t across = arguments->integers[1];
    int64_t row = GROUP / across % down * height;
    int64_t column = GROUP % across * width;
    int64_t member = GROUP / (down * across);
    Tile tile = {matrix_of(a, arguments, 0, member, row, 0),
                 matrix_of(b, arguments, 1, member, 0, column),
                 matrix_of(c, arguments, 2, member, row, column),
                 arguments->integers[2],
                 column - row,
                 arguments->mode};
    bool idle = tile.triangle == TRIANGLE_UPPER ? tile.above <= -width : tile.above >= height;
    tile.depth = tile.triangle != TRIANGLE_NONE && idle ? 0 : tile.depth;
    return tile;
}

FUNCTION Real matrix_load(Matrix matrix, int64_t row, int64_t column) {
    return load(matrix.elements, row * matrix.row_stride + column * matrix.column_stride);
}

FUNCTION void finish(Tile tile, int32_t row, int32_t column, Real product, Real beta) {
    Matrix c = tile.c;
    int64_t above = tile.above + column - row;
    bool inside = tile.triangle == TRIANGLE_NONE ||
                  (tile.triangle == TRIANGLE_UPPER ? above >= 0 : above <= 0);
    if (inside && row < c.rows && column < c.columns) {
        store(c.elements, row * c.row_stride + column * c.column_stride,
              beta != 0 ? product + beta * matrix_load(c, row, column) : product);
    }
}

/* One element for each thread, straight from global memory. */
KERNEL(matmul_naive, NAIVE_THREADS) {
    if (GROUP >= arguments.groups) {
        return;
    }
    Tile tile = tile_of(buffer0, buffer1, buffer2, &arguments, NAIVE_SIDE, NAIVE_SIDE);
    int32_t row = THREAD / NAIVE_SIDE;
    int32_t column = THREAD % NAIVE_SIDE;
    Real sum = 0;
    for (int64_t l = 0; l < tile.depth && row < tile.c.rows && column < tile.c.columns; l++) {
        sum += matrix_load(tile.a, row, l) * matrix_load(tile.b, l, column);
    }
    finish(tile, row, column, SCALAR(0) * sum, SCALAR(1));
}

/* Copies TILE_DEPTH rows of `source`, from `start` on, into `staged`, with zeros past its edges.
 * Neighbouring threads take neighbouring runs along whichever axis is closer in memory. */
FUNCTION void stage(IN_SHARED Real *staged, int32_t width, Matrix source, int64_t start) {
    int32_t rows = source.rows - start < TILE_DEPTH ? (int32_t)(source.rows - start) : TILE_DEPTH;
    int32_t columns = source.columns < width ? (int32_t)source.columns : width;
    bool down = source.row_stride == 1;
    for (int32_t first = THREAD * STAGED_RUN; first < TILE_DEPTH * width;
         first += TILE_THREADS * STAGED_RUN) {
        int32_t row = down ? first % TILE_DEPTH : first / width;
        int32_t column = down ? first / TILE_DEPTH : first % width;
        IN_SHARED Real *target = staged + row * (width + STAGED_PAD) + column;
        int64_t index = (start + row) * source.row_stride + column * source.column_stride;
        if (STAGED_RUN > 1 && !down && source.column_stride == 1 && row < rows &&
            column + STAGED_RUN <= columns) {
            Real run[STAGED_RUN];
            UNROLLED
            for (int32_t i = 0; i < STAGED_RUN; i++) {
                run[i] = load(source.elements, index + i);
            }
            UNROLLED
            for (int32_t i = 0; i < STAGED_RUN; i++) {
                target[i] = run[i];
            }
            continue;
        }
        int32_t inside =
            down ? (column < columns ? rows - row : 0) : (row < rows ? columns - column : 0);
        for (int32_t i = 0; i < STAGED_RUN && row < rows; i++) {
            target[down ? i * (width + STAGED_PAD) : i] =
                i < inside ? load(source.elements, index + (down ? i : i * source.column_stride))
                           : 0;
        }
    }
}

/* A thread's rows and columns come in runs of OWN_RUN, which are read from shared memory as one. */
FUNCTION int32_t owned(int32_t i, int32_t thread, int32_t threads, int32_t own) {
    int32_t run = own < OWN_RUN ? own : OWN_RUN;
    return (i / run * threads + thread) * run + i % run;
}

/* Tiles of a and b go through shared memory, and each thread keeps a block of c in registers. */
KERNEL(matmul_tiled, TILE_THREADS) {
    SHARED Real a[TILE_DEPTH][TILE_ROWS + STAGED_PAD] __attribute__((aligned(64)));
    SHARED Real b[TILE_DEPTH][TILE_COLUMNS + STAGED_PAD] __attribute__((aligned(64)));
    if (GROUP >= arguments.groups) {
        return;
    }
    Tile tile = tile_of(buffer0, buffer1, buffer2, &arguments, TILE_ROWS, TILE_COLUMNS);
    Matrix a_transposed = {tile.a.elements, tile.a.columns, tile.a.rows, tile.a.column_stride,
                           tile.a.row_stride};
    int32_t down = THREAD / THREADS_ACROSS;
    int32_t across = THREAD % THREADS_ACROSS;
    Real sums[OWN_ROWS][OWN_COLUMNS] = {{0}};
    for (int64_t start = 0; start < tile.depth; start += TILE_DEPTH) {
        stage(a[0], TILE_ROWS, a_transposed, start);
        stage(b[0], TILE_COLUMNS, tile.b, start);
        BARRIER();
        int32_t depth =
            tile.depth - start < TILE_DEPTH ? (int32_t)(tile.depth - start) : TILE_DEPTH;
        depth = owned(0, down, THREADS_DOWN, OWN_ROWS) < tile.c.rows ? depth : 0;
        for (int32_t l = 0; l < depth; l++) {
            UNROLLED
            for (int32_t i = 0; i < OWN_ROWS; i++) {
                UNROLLED
                for (int32_t j = 0; j < OWN_COLUMNS; j++) {
                    sums[i][j] += a[l][owned(i, down, THREADS_DOWN, OWN_ROWS)] *
                                  b[l][owned(j, across, THREADS_ACROSS, OWN_COLUMNS)];
                }
            }
        }
        BARRIER();
    }
    /* The copy lets `sums` stay in registers where the last loop is not unrolled. */
    Real results[OWN_ROWS * OWN_COLUMNS];
    UNROLLED
    for (int32_t i = 0; i < OWN_ROWS * OWN_COLUMNS; i++) {
        results[i] = sums[i / OWN_COLUMNS][i % OWN_COLUMNS];
    }
    UNROLLED_ON_GPU
    for (int32_t i = 0; i < OWN_ROWS * OWN_COLUMNS; i++) {
        finish(tile, owned(i / OWN_COLUMNS, down, THREADS_DOWN, OWN_ROWS),
               owned(i % OWN_COLUMNS, across, THREADS_ACROSS, OWN_COLUMNS), SCALAR(0) * results[i],
               SCALAR(1));
    }
}

#include "backends/simd/tile.h"

typedef void TileFunction(const Panels *panels, const Real *a, const Real *b, Real *c,
                          int64_t tail);

INLINE Vector load_maybe_part(const Real *source, bool part, int64_t count) {
    return part ? vector_load_part(source, count) : vector_load(source);
}

/* With `ragged`, the last vector of each row has only `tail` lanes. */
INLINE void multiply_tile(const Panels *panels, const Real *a, const Real *b, Real *c, int64_t tail,
                          int64_t rows, int64_t vectors, bool ragged) {
    const int64_t a_stride = panels->a.stride;
    const int64_t a_step = panels->a_step;
    const int64_t b_stride = panels->b.stride;
    const int64_t c_stride = panels->c.stride;
    Vector sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int64_t i = 0; i < rows; i++) {
        UNROLLED
        for (int64_t j = 0; j < vectors; j++) {
            sums[i][j] = (Vector){0};
            if (j * VECTOR_BITS % 512 == 0) {
                __builtin_prefetch(c + i * c_stride + j * LANES, 1);
            }
        }
    }
#pragma GCC unroll 2
    for (int64_t left = panels->depth; left > 0; left--, a += a_step, b += b_stride) {
        Vector row[TILE_VECTORS];
        UNROLLED
        for (int64_t j = 0; j < vectors; j++) {
            row[j] = load_maybe_part(b + j * LANES, ragged && j == vectors - 1, tail);
        }
        UNROLLED
        for (int64_t i = 0; i < rows; i++) {
            UNROLLED
            for (int64_t j = 0; j < vectors; j++) {
                sums[i][j] += a[i * a_stride] * row[j];
            }
        }
    }
    const Real alpha = panels->alpha;
    const Real beta = panels->beta;
    UNROLLED
    for (int64_t i = 0; i < rows; i++) {
        UNROLLED
        for (int64_t j = 0; j < vectors; j++) {
            Real *target = c + i * c_stride + j * LANES;
            bool part = ragged && j == vectors - 1;
            Vector value = alpha * sums[i][j];
            if (beta != 0) {
                value += beta * load_maybe_part(target, part, tail);
            }
            if (part) {
                vector_store_part(target, value, tail);
            } else {
                vector_store(target, value);
            }
        }
    }
}

/* A function for each size of tile, in which the loops above are unrolled. */
#define DEFINE_TILE(rows, vectors)                                                                 \
    static void tile_##rows##_##vectors(const Panels *panels, const Real *a, const Real *b,        \
                                        Real *c, int64_t tail) {                                   \
        if (tail == LANES) {                                                                       \
            multiply_tile(panels, a, b, c, tail, rows, vectors, false);                            \
        } else {                                                                                   \
            multiply_tile(panels, a, b, c, tail, rows, vectors, true);                             \
        }                                                                                          \
    }
#define NAME_TILE(rows, vectors) [(rows)-1][(vectors)-1] = tile_##rows##_##vectors,
#define EACH_HEIGHT(F, width)                                                                      \
    F(1, width) F(2, width) F(3, width) F(4, width) F(5, width) F(6, width)
#if VECTOR_REGISTERS == 32
#define EACH_TILE(F) EACH_HEIGHT(F, 1) EACH_HEIGHT(F, 2) EACH_HEIGHT(F, 3) EACH_HEIGHT(F, 4)
#else
#define EACH_TILE(F) EACH_HEIGHT(F, 1) EACH_HEIGHT(F, 2)
#endif

EACH_TILE(DEFINE_TILE)
static TileFunction *const tiles[TILE_ROWS][TILE_VECTORS] = {EACH_TILE(NAME_TILE)};

void multiply_by_tiles(const Panels *panels) {
    for (int64_t row = 0, rows; row < panels->rows; row += rows) {
        /* The last two tiles share their rows evenly: a thin one would leave the units idle. */
        int64_t left = panels->rows - row;
        rows = left > TILE_ROWS && left < TILE_ROWS + 4 ? (left + 1) / 2 : least(left, TILE_ROWS);
        const Real *a = panels->a.data + row * panels->a.stride;
        const Real *b = panels->b.data;
        Real *c = panels->c.data + row * panels->c.stride;
        for (int64_t column = 0; column < panels->columns;
             column += TILE_COLUMNS, b += panels->b_strip) {
            int64_t last = least(panels->columns - column, TILE_COLUMNS) - 1;
            tiles[rows - 1][last / LANES](panels, a, b, c + column, last % LANES + 1);
        }
    }
}

INLINE void add_dot_terms(Vector sums[DOT_ROWS][DOT_COLUMNS], const Real *a, int64_t a_stride,
                          const Real *const b[DOT_COLUMNS], int64_t start, int64_t rows, bool part,
                          int64_t count) {
    UNROLLED
    for (int64_t j = 0; j < DOT_COLUMNS; j++) {
        Vector column = load_maybe_part(b[j] + start, part, count);
        UNROLLED
        for (int64_t i = 0; i < rows; i++) {
            sums[i][j] += load_maybe_part(a + i * a_stride + start, part, count) * column;
        }
    }
}

/* Past the last column, that column is computed again and not stored. */
INLINE void multiply_dots(const Panels *panels, int64_t row, int64_t column, int64_t rows) {
    const Real *a = panels->a.data + row * panels->a.stride;
    const Real *b[DOT_COLUMNS];
    Vector sums[DOT_ROWS][DOT_COLUMNS] = {0};
    UNROLLED
    for (int64_t j = 0; j < DOT_COLUMNS; j++) {
        b[j] = panels->b.data + least(column + j, panels->columns - 1) * panels->b.stride;
    }
    int64_t start = 0;
    for (; start + LANES <= panels->depth; start += LANES) {
        add_dot_terms(sums, a, panels->a.stride, b, start, rows, false, LANES);
    }
    if (start < panels->depth) {
        add_dot_terms(sums, a, panels->a.stride, b, start, rows, true, panels->depth - start);
    }
    UNROLLED
    for (int64_t i = 0; i < rows; i++) {
        Real *c = panels->c.data + (row + i) * panels->c.stride + column;
        UNROLLED
        for (int64_t j = 0; j < DOT_COLUMNS; j++) {
            if (column + j < panels->columns) {
                Real value = panels->alpha * vector_sum(sums[i][j]);
                c[j] = panels->beta != 0 ? value + panels->beta * c[j] : value;
            }
        }
    }
}

void multiply_by_dots(const Panels *panels) {
    for (int64_t column = 0; column < panels->columns; column += DOT_COLUMNS) {
        for (int64_t row = 0; row < panels->rows; row += DOT_ROWS) {
            UNROLLED
            for (int64_t rows = 1; rows <= DOT_ROWS; rows++) {
                if (rows == least(panels->rows - row, DOT_ROWS)) {
                    multiply_dots(panels, row, column, rows);
                }
            }
        }
    }
}

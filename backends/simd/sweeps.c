#include "backends/simd/sweeps.h"

#include "backends/simd/plain.h"

INLINE void sweep_vector(assay_dtype dtype, int64_t rows, const Sweep *sweep, const char *b,
                         int64_t column, int64_t count) {
    Vector sums[SWEEP_ROWS];
    UNROLLED
    for (int64_t l = 0; l < SWEEP_DEPTH; l++) {
        Vector row = vector_read(dtype, b, l * sweep->b.grid.row_stride + column, count);
        UNROLLED
        for (int64_t i = 0; i < rows; i++) {
            sums[i] = l == 0 ? sweep->a[i][l] * row : sums[i] + sweep->a[i][l] * row;
        }
    }
    UNROLLED
    for (int64_t i = 0; i < rows; i++) {
        char *c = (char *)row_of(sweep->c, i);
        Vector value = sweep->alpha * sums[i];
        if (sweep->beta != 0) {
            value += sweep->beta * vector_read(REAL_DTYPE, c, column, count);
        }
        vector_write(REAL_DTYPE, c, column, count, value);
    }
}

INLINE void sweep_rows(assay_dtype dtype, int64_t rows, Sweep sweep) {
    const char *b = view_address(&sweep.b);
    int64_t column = 0;
    for (; column + LANES <= sweep.b.grid.columns; column += LANES) {
        sweep_vector(dtype, rows, &sweep, b, column, LANES);
    }
    if (column < sweep.b.grid.columns) {
        sweep_vector(dtype, rows, &sweep, b, column, sweep.b.grid.columns - column);
    }
}

bool sweeps_take(const View *b) {
    return is_plain(b->dtype) && b->grid.column_stride == 1;
}

#define SWEEP_AS(type)                                                                             \
    if (sweep->b.dtype == (type) && sweep->rows == rows) {                                         \
        sweep_rows(type, rows, *sweep);                                                            \
    }

void multiply_by_sweep(const Sweep *sweep) {
    UNROLLED
    for (int64_t rows = 1; rows <= SWEEP_ROWS; rows++) {
        EACH_PLAIN_TYPE(SWEEP_AS)
    }
}

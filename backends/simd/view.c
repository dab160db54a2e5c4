#include "backends/simd/view.h"

#include "backends/common/numbers.h"

#include <stdlib.h>

enum { STAGED_LENGTH = 256 };

#if REAL_BITS == 64
#define NARROWABLE(value) float_rounded_to_odd(value)
#else
#define NARROWABLE(value) (value)
#endif

INLINE Real load_element(assay_dtype dtype, const void *source, int64_t index) {
    switch (dtype) {
    case ASSAY_F64:
        return (Real)((const double *)source)[index];
    case ASSAY_F32:
        return (Real)((const float *)source)[index];
    case ASSAY_F16:
        return (Real)float_from_f16(((const uint16_t *)source)[index]);
    default:
        return (Real)float_from_bf16(((const uint16_t *)source)[index]);
    }
}

INLINE void store_element(assay_dtype dtype, void *target, int64_t index, Real value) {
    switch (dtype) {
    case ASSAY_F64:
        ((double *)target)[index] = (double)value;
        break;
    case ASSAY_F32:
        ((float *)target)[index] = (float)value;
        break;
    case ASSAY_F16:
        ((uint16_t *)target)[index] = f16_from_float(NARROWABLE(value));
        break;
    default:
        ((uint16_t *)target)[index] = bf16_from_float(NARROWABLE(value));
        break;
    }
}

/* Moves the whole vectors of a run that has instructions of its own. Returns how many elements. */
INLINE int64_t move_vectors(assay_dtype dtype, bool storing, char *elements, Real *values,
                            int64_t count) {
    int64_t done = 0;
    for (; dtype == REAL_DTYPE && done < count; done += LANES) {
        Real *own = (Real *)(void *)elements + done;
        Real *target = storing ? own : values + done;
        const Real *source = storing ? values + done : own;
        if (done + LANES <= count) {
            vector_store(target, vector_load(source));
        } else {
            vector_store_part(target, vector_load_part(source, count - done), count - done);
        }
    }
#if REAL_BITS == 32 && VECTOR_BITS >= 256
    for (; dtype == ASSAY_F16 && done + LANES <= count; done += LANES) {
        void *halves = elements + 2 * done;
#if VECTOR_BITS == 512
        if (storing) {
            _mm256_storeu_si256(halves, _mm512_cvtps_ph(vector_load(values + done), 0));
        } else {
            vector_store(values + done, _mm512_cvtph_ps(_mm256_loadu_si256(halves)));
        }
#else
        if (storing) {
            _mm_storeu_si128(halves, _mm256_cvtps_ph(vector_load(values + done), 0));
        } else {
            vector_store(values + done, _mm256_cvtph_ps(_mm_loadu_si128(halves)));
        }
#endif
    }
#endif
    return done;
}

INLINE void move_run(assay_dtype dtype, bool storing, char *restrict elements, int64_t stride,
                     Real *restrict values, int64_t count) {
    int64_t done = stride == 1 ? move_vectors(dtype, storing, elements, values, count) : 0;
    for (int64_t i = done; i < count; i++) {
        if (storing) {
            store_element(dtype, elements, i * stride, values[i]);
        } else {
            values[i] = load_element(dtype, elements, i * stride);
        }
    }
}

INLINE void move_rows_of(assay_dtype dtype, bool storing, View view, Rows rows) {
    for (int64_t row = 0; row < view.grid.rows; row++) {
        char *elements = view_at(&view, row, 0);
        Real *values = rows.data + row * rows.stride;
        if (view.grid.column_stride == 1) {
            move_run(dtype, storing, elements, 1, values, view.grid.columns);
        } else {
            move_run(dtype, storing, elements, view.grid.column_stride, values, view.grid.columns);
        }
    }
}

/* One copy of the loops for each type. */
INLINE void move_rows(bool storing, const View *view, Rows rows) {
    UNROLLED
    for (int32_t dtype = ASSAY_F64; dtype <= ASSAY_BF16; dtype++) {
        if (view->dtype == (assay_dtype)dtype) {
            move_rows_of((assay_dtype)dtype, storing, *view, rows);
        }
    }
}

static void load_rows(const View *view, Rows target) {
    move_rows(false, view, target);
}

static void store_rows(const View *view, Rows source) {
    move_rows(true, view, source);
}

INLINE void transpose_square(Rows target, Rows source, int64_t rows, int64_t columns) {
    Vector square[LANE_COUNT];
    UNROLLED
    for (int64_t i = 0; i < LANES; i++) {
        const Real *row = source.data + least(i, rows - 1) * source.stride;
        square[i] = columns == LANES ? vector_load(row) : vector_load_part(row, columns);
    }
    vectors_transpose(square);
    UNROLLED
    for (int64_t j = 0; j < LANES; j++) {
        if (j < columns && rows == LANES) {
            vector_store(target.data + j * target.stride, square[j]);
        } else if (j < columns) {
            vector_store_part(target.data + j * target.stride, square[j], rows);
        }
    }
}

/* `source` has up to LANES rows. */
static void transpose_band(Rows target, Rows source, int64_t rows, int64_t columns) {
    for (int64_t column = 0; column < columns; column += LANES) {
        Rows to = {target.data + column * target.stride, target.stride};
        Rows from = {source.data + column, source.stride};
        if (rows == LANES && column + LANES <= columns) {
            transpose_square(to, from, LANES, LANES);
        } else {
            transpose_square(to, from, rows, least(columns - column, LANES));
        }
    }
}

static bool runs_down_columns(const Grid *grid) {
    return grid->rows > 1 &&
           (grid->columns == 1 ||
            (grid->row_stride != 0 && llabs(grid->row_stride) < llabs(grid->column_stride)));
}

void view_load(const View *view, Rows target) {
    if (!runs_down_columns(&view->grid)) {
        load_rows(view, target);
        return;
    }
    _Alignas(Vector) Real staged[LANE_COUNT][STAGED_LENGTH];
    for (int64_t column = 0; column < view->grid.columns; column += LANES) {
        for (int64_t row = 0; row < view->grid.rows; row += STAGED_LENGTH) {
            View band = view_transposed(view_block(*view, row, STAGED_LENGTH, column, LANES));
            Rows source = view_rows(&band);
            if (!view_is_rows(&band)) {
                source = (Rows){staged[0], STAGED_LENGTH};
                load_rows(&band, source);
            }
            transpose_band((Rows){target.data + row * target.stride + column, target.stride},
                           source, band.grid.rows, band.grid.columns);
        }
    }
}

void view_store(const View *view, Rows source) {
    if (!runs_down_columns(&view->grid)) {
        store_rows(view, source);
        return;
    }
    _Alignas(Vector) Real staged[LANE_COUNT][STAGED_LENGTH];
    View values = {(char *)source.data,
                   REAL_DTYPE,
                   sizeof(Real),
                   {view->grid.rows, view->grid.columns, source.stride, 1}};
    for (int64_t column = 0; column < view->grid.columns; column += LANES) {
        for (int64_t row = 0; row < view->grid.rows; row += STAGED_LENGTH) {
            View from = view_transposed(view_block(values, row, STAGED_LENGTH, column, LANES));
            View to = view_transposed(view_block(*view, row, STAGED_LENGTH, column, LANES));
            view_load(&from, (Rows){staged[0], STAGED_LENGTH});
            store_rows(&to, (Rows){staged[0], STAGED_LENGTH});
        }
    }
}

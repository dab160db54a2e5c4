#include "backends/simd/view.h"

#include "backends/common/elements.h"

#include <stdlib.h>

enum { STAGED_LENGTH = 256 };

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

/* Compilers widen bytes one at a time, unless they are told how. */
INLINE Vector vector_of_bytes(const int8_t *bytes) {
#if REAL_BITS == 32 && VECTOR_BITS == 512
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)bytes)));
#elif REAL_BITS == 32 && VECTOR_BITS == 256
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)bytes)));
#else
#define BYTE(lane) bytes[lane]
    return (Vector){EACH_LANE(BYTE)};
#endif
}

/* Decodes the whole groups of a run that starts with one. Returns how many elements. */
INLINE int64_t load_groups(assay_dtype dtype, const uint8_t *restrict blocks, int64_t first,
                           Real *restrict values, int64_t count) {
    int64_t done = 0;
    for (; first % GROUP_LENGTH == 0 && done + GROUP_LENGTH <= count; done += GROUP_LENGTH) {
        int64_t group = (first + done) >> 5;
        Real minimum = (Real)block_minimum((int32_t)dtype, blocks, group);
        UNROLLED
        for (int32_t side = 0; side < 2; side++) {
            Real scale = (Real)block_scale((int32_t)dtype, blocks, group, side);
            int8_t codes[16];
#pragma omp simd
            for (int32_t i = 0; i < 16; i++) {
                codes[i] = block_code((int32_t)dtype, blocks, group, side, i);
            }
            UNROLLED
            for (int64_t i = 0; i < 16; i += LANES) {
                vector_store(values + done + 16 * (int64_t)side + i,
                             vector_of_bytes(codes + i) * scale - minimum);
            }
        }
    }
    return done;
}

INLINE void move_run(assay_dtype dtype, bool storing, const View *view, int64_t first,
                     int64_t stride, Real *restrict values) {
    char *restrict data = view->data;
    int64_t count = view->grid.columns;
    int64_t done = 0;
    if (stride == 1) {
        done = dtype >= ASSAY_Q8_0
                   ? load_groups(dtype, (const uint8_t *)data, first, values, count)
                   : move_vectors(dtype, storing, data + first * view->element_size, values, count);
    }
    for (int64_t i = done; i < count; i++) {
        if (storing) {
            store_element((int32_t)dtype, data, first + i * stride, values[i]);
        } else {
            values[i] = load_element((int32_t)dtype, data, first + i * stride);
        }
    }
}

INLINE void move_rows_of(assay_dtype dtype, bool storing, View view, Rows rows) {
    for (int64_t row = 0; row < view.grid.rows; row++) {
        int64_t first = view.first + row * view.grid.row_stride;
        if (view.grid.column_stride == 1) {
            move_run(dtype, storing, &view, first, 1, row_of(rows, row));
        } else {
            move_run(dtype, storing, &view, first, view.grid.column_stride, row_of(rows, row));
        }
    }
}

#define MOVE_AS(dtype)                                                                             \
    case dtype:                                                                                    \
        move_rows_of(dtype, storing, *view, rows);                                                 \
        break

/* One copy of the loops for each type. Only f64 holds an i32. */
INLINE void move_rows(bool storing, const View *view, Rows rows) {
    switch (storing && view->dtype >= ASSAY_Q8_0 ? ASSAY_NO_DTYPE : view->dtype) {
#if REAL_BITS == 64
        MOVE_AS(ASSAY_F64);
        MOVE_AS(ASSAY_I32);
#endif
        MOVE_AS(ASSAY_F32);
        MOVE_AS(ASSAY_F16);
        MOVE_AS(ASSAY_BF16);
        MOVE_AS(ASSAY_I8);
        MOVE_AS(ASSAY_U8);
        MOVE_AS(ASSAY_F8E4M3);
        MOVE_AS(ASSAY_F8E5M2);
        MOVE_AS(ASSAY_Q8_0);
        MOVE_AS(ASSAY_Q4_0);
        MOVE_AS(ASSAY_Q4_K);
        MOVE_AS(ASSAY_Q6_K);
        MOVE_AS(ASSAY_MXFP4);
    default:
        break;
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

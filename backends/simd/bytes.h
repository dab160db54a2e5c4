/* Products of 8-bit integers, on one thread of a processor with AVX-512's VNNI. */
#pragma once

#include "backends/simd/view.h"

static inline bool holds_bytes(const View *view) {
    return (view->dtype == ASSAY_I8 || view->dtype == ASSAY_U8) &&
           (view->grid.row_stride == 1 || view->grid.column_stride == 1);
}

/* Whether `bytes_multiply` can do c = alpha a b + beta c, with no sum that could overflow. */
static inline bool bytes_take(const View *a, const View *b, const View *c, double alpha,
                              double beta) {
    return holds_bytes(a) && holds_bytes(b) && c->dtype == ASSAY_I32 &&
           c->grid.column_stride == 1 && beta == 0 && alpha == rint(alpha) && alpha != 0 &&
           a->grid.columns > 0 && fabs(alpha) * (double)a->grid.columns <= 1 << 15;
}

void bytes_multiply(const View *a, const View *b, const View *c, int32_t alpha);

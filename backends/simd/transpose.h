/* Transposes blocks of Real through registers. */
#pragma once

#include "backends/simd/vector.h"

typedef enum {
    TRANSPOSE_NEAR,     /* in cache */
    TRANSPOSE_FAR,      /* what comes next is fetched meanwhile */
    TRANSPOSE_STREAMED, /* likewise, to a target whose rows start on cache lines */
} Transposing;

/* The sizes are those of `source`. */
void rows_transpose(Rows target, Rows source, int64_t rows, int64_t columns, Transposing how)
    PER_BUILD(rows_transpose);

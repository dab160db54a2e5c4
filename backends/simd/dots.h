/* Products with few rows, as inner products with b's columns, which are unpacked as they are read.
 */
#pragma once

#include "backends/simd/view.h"

enum {
    DOT_ROWS = VECTOR_REGISTERS == 32 ? 6 : 4,
    DOT_COLUMNS = VECTOR_REGISTERS == 32 && LANE_COUNT >= 4 ? 4 : 2
};

/* c = alpha a b + beta c. If beta is 0, c is not read. */
typedef struct {
    int64_t rows;
    Rows a, c;
    View columns; /* of b, as rows */
    Real alpha, beta;
} Dots;

/* Whether `multiply_by_dots` can read these columns. */
bool dots_take(const View *columns) PER_BUILD(dots_take);

void multiply_by_dots(const Dots *dots) PER_BUILD(multiply_by_dots);

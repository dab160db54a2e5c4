/* Products with very few rows, as sweeps along a few rows of b at a time, which the processor sees
 * coming. b is unpacked as it is read, and c stays in cache. */
#pragma once

#include "backends/simd/view.h"

enum { SWEEP_ROWS = 4, SWEEP_DEPTH = 8 };

/* c = alpha a b + beta c, where b has SWEEP_DEPTH rows. If beta is 0, c is not read. */
typedef struct {
    int64_t rows;
    Real a[SWEEP_ROWS][SWEEP_DEPTH];
    View b;
    Rows c;
    Real alpha, beta;
} Sweep;

bool sweeps_take(const View *b) PER_BUILD(sweeps_take);

void multiply_by_sweep(const Sweep *sweep) PER_BUILD(multiply_by_sweep);

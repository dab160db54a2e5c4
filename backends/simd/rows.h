/* Softmax and the norms. */
#pragma once

#include "backends/simd/lines.h"

/* The softmax of n elements, but for the factor that it returns. `terms` may be `x`. */
Real softmax_terms(const Real *x, Real scale, int64_t n, Real *terms, Ahead ahead)
    PER_BUILD(softmax_terms);

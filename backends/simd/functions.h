/* Functions of vectors: SLEEF's, to 1 ulp, and a few of our own. */
#pragma once

#include "backends/simd/vector.h"

#include <math.h>

#define PASTE(a, b, c, d, e) a##b##c##d##e
#define SLEEF_NAME(name, letter, lanes, suffix) PASTE(Sleef_, name, letter, lanes, suffix)

#if VECTOR_BITS == 512
#define SLEEF_SUFFIX _u10avx512f
#elif VECTOR_BITS == 256
#define SLEEF_SUFFIX _u10avx2
#else
#define SLEEF_SUFFIX _u10
#endif

#if REAL_BITS == 64
#define SLEEF(name) SLEEF_NAME(name, d, LANE_COUNT, SLEEF_SUFFIX)
#else
#define SLEEF(name) SLEEF_NAME(name, f, LANE_COUNT, SLEEF_SUFFIX)
#endif

#define FROM_SLEEF(name)                                                                           \
    __attribute__((const)) Vector SLEEF(name)(Vector x);                                           \
    INLINE Vector vector_##name(Vector x) {                                                        \
        return SLEEF(name)(x);                                                                     \
    }

FROM_SLEEF(exp)
FROM_SLEEF(log)
FROM_SLEEF(sin)
FROM_SLEEF(cos)
FROM_SLEEF(tanh)
FROM_SLEEF(erf)

#define SAME_IN_EACH(lane) value

INLINE Vector vector_of(Real value) {
    return (Vector){EACH_LANE(SAME_IN_EACH)};
}

INLINE Vector vector_choose(Lanes condition, Vector yes, Vector no) {
    return (Vector)((condition & (Lanes)yes) | (~condition & (Lanes)no));
}

INLINE Vector vector_fabs(Vector x) {
    return (Vector)((Lanes)x & ~(Lanes)vector_of((Real)-0.0));
}

INLINE Vector vector_sqrt(Vector x) {
    for (int64_t lane = 0; lane < LANES; lane++) {
        x[lane] = REAL_BITS == 64 ? (Real)sqrt((double)x[lane]) : (Real)sqrtf((float)x[lane]);
    }
    return x;
}

INLINE Vector vector_rsqrt(Vector x) {
    return 1 / vector_sqrt(x);
}

/* The larger, or NaN if either is. */
INLINE Vector vector_larger(Vector left, Vector right) {
    return vector_choose((left > right) | ~(vector_fabs(left) >= 0), left, right);
}

/* Up to `count` elements, which may be more than a vector's, and `rest` in the other lanes. */
INLINE Vector vector_load_or(const Real *source, int64_t count, Real rest) {
    return count >= LANES ? vector_load(source)
                          : vector_choose(first_lanes(count), vector_load_part(source, count),
                                          vector_of(rest));
}

INLINE void vector_store_some(Real *target, Vector vector, int64_t count) {
    if (count >= LANES) {
        vector_store(target, vector);
    } else {
        vector_store_part(target, vector, count);
    }
}

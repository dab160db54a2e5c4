/* The vector of one build: REAL_BITS and the compiler's target decide its type and width. */
#pragma once

#include "backends/common/basics.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

/* Gives a function shared between files a symbol of its own in each build. */
#define PER_BUILD(name) __asm__(#name "_" BUILD_NAME)

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")

#if defined(__AVX512F__)
#define VECTOR_BITS 512
#elif defined(__AVX2__)
#define VECTOR_BITS 256
#else
#define VECTOR_BITS 128
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

#if REAL_BITS == 64
typedef double Real;
typedef int64_t Lane;
#define REAL_DTYPE ASSAY_F64
#define BY_TYPE(intrinsic) intrinsic##_pd
#else
typedef float Real;
typedef int32_t Lane;
#define REAL_DTYPE ASSAY_F32
#define BY_TYPE(intrinsic) intrinsic##_ps
#endif

#if VECTOR_BITS / REAL_BITS == 16
#define LANE_COUNT 16
#elif VECTOR_BITS / REAL_BITS == 8
#define LANE_COUNT 8
#elif VECTOR_BITS / REAL_BITS == 4
#define LANE_COUNT 4
#else
#define LANE_COUNT 2
#endif
static const int64_t LANES = LANE_COUNT;

typedef Real Vector __attribute__((vector_size(VECTOR_BITS / 8)));
typedef Lane Lanes __attribute__((vector_size(VECTOR_BITS / 8)));

/* F(0), F(1), ..., for each lane. */
#define EACH_OF_2(F, first) F(first), F((first) + 1)
#define EACH_OF_4(F, first) EACH_OF_2(F, first), EACH_OF_2(F, (first) + 2)
#define EACH_OF_8(F, first) EACH_OF_4(F, first), EACH_OF_4(F, (first) + 4)
#if LANE_COUNT == 16
#define EACH_LANE(F) EACH_OF_8(F, 0), EACH_OF_8(F, 8)
#elif LANE_COUNT == 8
#define EACH_LANE(F) EACH_OF_8(F, 0)
#elif LANE_COUNT == 4
#define EACH_LANE(F) EACH_OF_4(F, 0)
#else
#define EACH_LANE(F) EACH_OF_2(F, 0)
#endif

INLINE Vector vector_load(const Real *source) {
    Vector vector;
    memcpy(&vector, source, sizeof vector);
    return vector;
}

INLINE void vector_store(Real *target, Vector vector) {
    memcpy(target, &vector, sizeof vector);
}

/* All ones in the first `count` lanes. */
INLINE Lanes first_lanes(int64_t count) {
    return (Lanes){EACH_LANE(+)} < (Lane)count;
}

/* These touch only `count` elements, from 0 to LANES. The other lanes load as zero. */
INLINE Vector vector_load_part(const Real *source, int64_t count) {
#if VECTOR_BITS == 512
    return BY_TYPE(_mm512_maskz_loadu)
    (((1U << count) - 1) & ((1U << LANE_COUNT) - 1), source);
#elif VECTOR_BITS == 256
    return BY_TYPE(_mm256_maskload)
    (source, (__m256i)first_lanes(count));
#else
    Vector vector = {0};
    UNROLLED
    for (int64_t lane = 0; lane < LANES; lane++) {
        vector[lane] = lane < count ? source[lane] : 0;
    }
    return vector;
#endif
}

INLINE void vector_store_part(Real *target, Vector vector, int64_t count) {
#if VECTOR_BITS == 512
    BY_TYPE(_mm512_mask_storeu)
    (target, ((1U << count) - 1) & ((1U << LANE_COUNT) - 1), vector);
#else
    if (count == LANES) {
        vector_store(target, vector);
        return;
    }
    UNROLLED
    for (int64_t lane = 0; lane < LANES - 1; lane++) {
        if (lane < count) {
            target[lane] = vector[lane];
        }
    }
#endif
}

#define LOW_HALVES(lane) ((lane) / 2 + (lane) % 2 * LANE_COUNT)
#define HIGH_HALVES(lane) (LOW_HALVES(lane) + LANE_COUNT / 2)

/* Each round of interleaving rotates an element's row-and-column number by one bit. */
INLINE void vectors_transpose(Vector rows[LANE_COUNT]) {
    UNROLLED
    for (int64_t round = 1; round < LANES; round *= 2) {
        Vector mixed[LANE_COUNT];
        UNROLLED
        for (int64_t i = 0; i < LANES / 2; i++) {
            mixed[2 * i] =
                __builtin_shufflevector(rows[i], rows[i + LANES / 2], EACH_LANE(LOW_HALVES));
            mixed[2 * i + 1] =
                __builtin_shufflevector(rows[i], rows[i + LANES / 2], EACH_LANE(HIGH_HALVES));
        }
        UNROLLED
        for (int64_t i = 0; i < LANES; i++) {
            rows[i] = mixed[i];
        }
    }
}

#define NEXT_BY_2(lane) (((lane) ^ 2) % LANE_COUNT)
#define NEXT_BY_4(lane) (((lane) ^ 4) % LANE_COUNT)
#define NEXT_BY_8(lane) (((lane) ^ 8) % LANE_COUNT)

INLINE Real vector_sum(Vector vector) {
    if (LANES > 8) {
        vector += __builtin_shufflevector(vector, vector, EACH_LANE(NEXT_BY_8));
    }
    if (LANES > 4) {
        vector += __builtin_shufflevector(vector, vector, EACH_LANE(NEXT_BY_4));
    }
    if (LANES > 2) {
        vector += __builtin_shufflevector(vector, vector, EACH_LANE(NEXT_BY_2));
    }
    return vector[0] + vector[1];
}

/* Vectors from and to neighbouring elements of the types that models use. The type is a constant.
 */
#pragma once

#include "backends/simd/vector.h"

#include "backends/common/elements.h"

/* The types that have code of their own. The others go through a view. */
#if REAL_BITS == 32 && (VECTOR_BITS > 128 || defined(__aarch64__))
#define EACH_PLAIN_TYPE(F) F(REAL_DTYPE) F(ASSAY_F16) F(ASSAY_BF16)
#define EACH_BLOCK_TYPE(F) F(ASSAY_Q8_0) F(ASSAY_Q4_0) F(ASSAY_Q4_K) F(ASSAY_Q6_K) F(ASSAY_MXFP4)
#define UNPACKS 1
#else
#define EACH_PLAIN_TYPE(F) F(REAL_DTYPE)
#define EACH_BLOCK_TYPE(F)
#define UNPACKS 0
#endif

#define IS_TYPE(type) || dtype == (type)

INLINE bool is_plain(assay_dtype dtype) {
    return false EACH_PLAIN_TYPE(IS_TYPE);
}

INLINE bool is_blocked(assay_dtype dtype) {
    return UNPACKS && dtype >= ASSAY_Q8_0;
}

INLINE int64_t plain_size(assay_dtype dtype) {
    return dtype == REAL_DTYPE ? (int64_t)sizeof(Real) : 2;
}

#if UNPACKS
typedef uint32_t Words __attribute__((vector_size(VECTOR_BITS / 8)));
typedef uint16_t Halves __attribute__((vector_size(VECTOR_BITS / 16)));

/* Compilers widen and narrow lanes in several steps, unless they are told how. */
#if VECTOR_BITS == 512
#define WIDEN(kind, source)                                                                        \
    (Lanes) _mm512_cvt##kind##_epi32(_mm_loadu_si128((const void *)(source)))
#define WORDS_OF(halves) (Words) _mm512_cvtepu16_epi32((__m256i)(halves))
#define FROM_F16(halves) _mm512_cvtph_ps((__m256i)(halves))
#define TO_F16(vector) (Halves) _mm512_cvtps_ph(vector, 0)
#elif VECTOR_BITS == 256
#define WIDEN(kind, source)                                                                        \
    (Lanes) _mm256_cvt##kind##_epi32(_mm_loadl_epi64((const void *)(source)))
#define WORDS_OF(halves) (Words) _mm256_cvtepu16_epi32((__m128i)(halves))
#define FROM_F16(halves) _mm256_cvtph_ps((__m128i)(halves))
#define TO_F16(vector) (Halves) _mm256_cvtps_ph(vector, 0)
#else
#include <arm_neon.h>
#define WIDEN_epu8(source)                                                                         \
    (Lanes) {                                                                                      \
        (source)[0], (source)[1], (source)[2], (source)[3]                                         \
    }
#define WIDEN_epi8(source) WIDEN_epu8((const int8_t *)(source))
#define WIDEN(kind, source) WIDEN_##kind(source)
#define WORDS_OF(halves) (Words) vmovl_u16((uint16x4_t)(halves))
#define FROM_F16(halves) (Vector) vcvt_f32_f16((float16x4_t)(halves))
#define TO_F16(vector) (Halves) vcvt_f16_f32((float32x4_t)(vector))
#endif

INLINE void copy_halves(void *target, const void *source, int64_t count) {
#if VECTOR_BITS == 512
    if (!IS_WHOLE(count)) {
        __mmask16 mask = (__mmask16)((1U << count) - 1);
        _mm256_mask_storeu_epi16(target, mask, _mm256_maskz_loadu_epi16(mask, source));
        return;
    }
#endif
    memcpy(target, source, 2 * (size_t)count);
}

INLINE Halves narrowed(assay_dtype dtype, Vector vector) {
    if (dtype == ASSAY_F16) {
        return TO_F16(vector);
    }
    Words bits = (Words)vector;
    Vector rounded = vector_choose(is_nan(vector), (Vector)(bits | 0x400000U),
                                   (Vector)(bits + 0x7fffU + (bits >> 16 & 1U)));
    return __builtin_convertvector((Words)rounded >> 16, Halves);
}
#endif

/* Of a plain type, from element `index` on. These touch only `count` elements, up to LANES. */
INLINE Vector vector_read(assay_dtype dtype, const char *elements, int64_t index, int64_t count) {
    const void *source = elements + index * plain_size(dtype);
#if UNPACKS
    if (dtype != REAL_DTYPE) {
        Halves halves = {0};
        copy_halves(&halves, source, count);
        return dtype == ASSAY_F16 ? (Vector)FROM_F16(halves) : (Vector)(WORDS_OF(halves) << 16);
    }
#endif
    return IS_WHOLE(count) ? vector_load(source) : vector_load_part(source, count);
}

INLINE void vector_write(assay_dtype dtype, char *elements, int64_t index, int64_t count,
                         Vector vector) {
    void *target = elements + index * plain_size(dtype);
#if UNPACKS
    if (dtype != REAL_DTYPE) {
        Halves halves = narrowed(dtype, vector);
        copy_halves(target, &halves, count);
        return;
    }
#endif
    if (IS_WHOLE(count)) {
        vector_store(target, vector);
    } else {
        vector_store_part(target, vector, count);
    }
}

/* Whether vectors that are written from there on can go straight to memory, which spares reading
 * the lines that they replace. Whoever streams calls `end_streaming` before another thread reads.
 */
INLINE bool can_stream(assay_dtype dtype, const void *target) {
#if VECTOR_BITS > 128
    return (uintptr_t)target % (uintptr_t)(LANES * plain_size(dtype)) == 0;
#else
    (void)dtype, (void)target;
    return false;
#endif
}

INLINE int64_t elements_to_align(assay_dtype dtype, const void *target) {
    return (int64_t)(-(uintptr_t)target / (uintptr_t)plain_size(dtype) % LANE_COUNT);
}

INLINE void vector_put(assay_dtype dtype, char *elements, int64_t index, Vector vector,
                       bool streams) {
#if VECTOR_BITS > 128
    void *target = elements + index * plain_size(dtype);
    if (streams && dtype == REAL_DTYPE) {
        __asm__("vmovntps %1, %0" : "=m"(*(Vector *)target) : "v"(vector));
        return;
    }
#if UNPACKS
    if (streams) {
        __asm__("vmovntps %1, %0" : "=m"(*(Halves *)target) : "v"(narrowed(dtype, vector)));
        return;
    }
#endif
#endif
    (void)streams;
    vector_write(dtype, elements, index, LANES, vector);
}

INLINE void end_streaming(void) {
#if VECTOR_BITS > 128
    _mm_sfence();
#endif
}

/* A unit is a block, or one vector of a plain type. It is unpacked in groups. */
INLINE int64_t unit_length(assay_dtype dtype) {
    return !is_blocked(dtype) ? LANES : dtype == ASSAY_Q4_K || dtype == ASSAY_Q6_K ? 256 : 32;
}

INLINE int64_t unit_bytes(assay_dtype dtype) {
    static const int64_t sizes[] = {[ASSAY_Q8_0] = 34,
                                    [ASSAY_Q4_0] = 18,
                                    [ASSAY_Q4_K] = 144,
                                    [ASSAY_Q6_K] = 210,
                                    [ASSAY_MXFP4] = 17};
    return is_blocked(dtype) ? sizes[dtype] : LANES * plain_size(dtype);
}

INLINE int64_t group_vectors(assay_dtype dtype) {
    return is_blocked(dtype) ? GROUP_LENGTH / LANES : 1;
}

INLINE int64_t unit_groups(assay_dtype dtype) {
    return unit_length(dtype) / (group_vectors(dtype) * LANES);
}

/* What a long block's groups share, worked out once. */
typedef struct {
    _Alignas(64) float factors[16]; /* q6_K's scales; q4_K's scales, and then its minima */
    uint8_t codes[256];             /* of q6_K, signed */
} Shared;

#if UNPACKS
INLINE Vector as_numbers(Lanes integers) {
    return __builtin_convertvector(integers, Vector);
}

INLINE Vector half_in_each(const uint8_t *bytes) {
    uint16_t bits;
    memcpy(&bits, bytes, sizeof bits);
    return FROM_F16((Halves){0} + bits);
}

INLINE void share_q4_k(const uint8_t *block, Shared *shared) {
    typedef uint32_t Four __attribute__((vector_size(16)));
    Four words;
    memcpy(&words, block, sizeof words);
    Four own = __builtin_shufflevector(words, words, 1, 1, 2, 2);
    Four low = __builtin_shufflevector(words, words, 1, 3, 2, 3) >> (Four){0, 0, 0, 4};
    Four six = (low & 0x0f0f0f0fU) | (own >> (Four){0, 2, 0, 2} & 0x30303030U);
    uint8_t factors[16];
    memcpy(factors, &six, sizeof factors);
    UNROLLED
    for (int64_t i = 0; i < 16; i += LANES) {
        Vector scales =
            vector_choose(first_lanes(8 - i), half_in_each(block), half_in_each(block + 2));
        vector_store(shared->factors + i, scales * as_numbers(WIDEN(epu8, factors + i)));
    }
}

INLINE Words words_at(const uint8_t *bytes) {
    Words words;
    memcpy(&words, bytes, sizeof words);
    return words;
}

/* Four codes in each lane. They are left in the high six bits of their bytes, where subtracting 32
 * is flipping one bit. */
INLINE void share_q6_k(const uint8_t *block, Shared *shared) {
    UNROLLED
    for (int64_t i = 0; i < 16; i += LANES) {
        vector_store(shared->factors + i,
                     half_in_each(block + 208) * as_numbers(WIDEN(epi8, block + 192 + i)) / 4);
    }
    UNROLLED
    for (int64_t i = 0; i < 256; i += VECTOR_BITS / 8) {
        Words low = words_at(block + i / 128 * 64 + i % 64);
        const uint8_t *pairs = block + 128 + i / 128 * 32 + i % 32;
#if VECTOR_BITS == 512
        Words high = (Words)_mm512_broadcast_i64x4(_mm256_loadu_si256((const void *)pairs));
#else
        Words high = words_at(pairs);
#endif
        Words quarters = ((Words){EACH_LANE(+)} / 8 + (uint32_t)i / 32) % 4;
        Words codes = ((i % 128 < 64 ? low << 2 : low >> 2) & 0x3c3c3c3cU) |
                      (~(high << (6 - 2 * quarters)) & 0x80808080U) |
                      (high << (6 - 2 * quarters) & 0x40404040U);
        memcpy(shared->codes + i, &codes, sizeof codes);
    }
}

/* scale * level - minimum, for the level that the low four bits of each lane stand for. */
INLINE Vector from_nibbles(assay_dtype dtype, Lanes nibbles, Vector scale, Vector minimum) {
    Lanes codes = LANES == 16 ? (Lanes){EACH_LANE(+)} : nibbles & 15;
    Vector levels = as_numbers(codes - (dtype == ASSAY_Q4_0 ? 8 : 0));
    if (dtype == ASSAY_MXFP4) { /* twice e2m1's values; the scale is halved to match */
        Lanes size = codes & 7;
        size += ((size > 4) & (size - 4)) + ((size > 6) & 2);
        levels = as_numbers((size ^ (codes > 7)) - (codes > 7));
    }
    Vector values = dtype == ASSAY_Q4_K ? scale * levels - minimum : scale * levels;
#if VECTOR_BITS == 512 /* all sixteen were worked out, and are looked up */
    return _mm512_permutexvar_ps((__m512i)nibbles, values);
#else
    return values;
#endif
}
#endif

INLINE void unit_begin(assay_dtype dtype, const char *unit, Shared *shared) {
#if UNPACKS
    if (dtype == ASSAY_Q4_K) {
        share_q4_k((const uint8_t *)unit, shared);
    } else if (dtype == ASSAY_Q6_K) {
        share_q6_k((const uint8_t *)unit, shared);
    }
    if (unit_groups(dtype) > 1) { /* loads spread and widen for less than shuffles of registers */
        __asm__("" : "+m"(*shared));
    }
#else
    (void)dtype, (void)unit, (void)shared;
#endif
}

/* Vector number `part` of one of a unit's groups. */
INLINE Vector unit_vector(assay_dtype dtype, const char *unit, const Shared *shared, int64_t group,
                          int64_t part) {
#if UNPACKS
    const uint8_t *block = (const uint8_t *)unit;
    int64_t i = part * LANES;
    switch (dtype) {
    case ASSAY_Q8_0:
        return half_in_each(block) * as_numbers(WIDEN(epi8, block + 2 + i));
    case ASSAY_Q4_0:
        return from_nibbles(dtype, WIDEN(epu8, block + 2 + i % 16) >> (i < 16 ? 0 : 4),
                            half_in_each(block), (Vector){0});
    case ASSAY_MXFP4:
        return from_nibbles(dtype, WIDEN(epu8, block + 1 + i % 16) >> (i < 16 ? 0 : 4),
                            vector_of(block_scale(ASSAY_MXFP4, block, 0, 0)), (Vector){0});
    case ASSAY_Q4_K:
        return from_nibbles(
            dtype, WIDEN(epu8, block + 16 + group / 2 * 32 + i) >> (group % 2 == 0 ? 0 : 4),
            vector_of(shared->factors[group]), vector_of(shared->factors[8 + group]));
    case ASSAY_Q6_K:
        return shared->factors[2 * group + i / 16] *
               as_numbers(WIDEN(epi8, shared->codes + 32 * group + i));
    default:
        break;
    }
#endif
    (void)shared, (void)group, (void)part;
    return vector_read(dtype, unit, 0, LANES);
}

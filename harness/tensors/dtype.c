#include "harness/tensors/dtype.h"

#include "harness/base/parallel.h"
#include "harness/base/text.h"

#include <float.h>

#define F16_LARGEST 65504.0
#define BF16_LARGEST 0x1.fep127

ALWAYS_INLINE uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ALWAYS_INLINE float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ALWAYS_INLINE double decode_f64(double element) {
    return element;
}

ALWAYS_INLINE double encode_f64(double value) {
    return value;
}

ALWAYS_INLINE double decode_f32(float element) {
    return (double)element;
}

ALWAYS_INLINE float encode_f32(double value) {
    return (float)value;
}

/* An f16's bits, moved to the top of an f32's fields, are its value times 2^-112. */
ALWAYS_INLINE double decode_f16(uint16_t element) {
    uint32_t fields = (uint32_t)(element & 0x7fff) << 13;
    fields |= (element & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
    return (double)float_from_bits(fields | (uint32_t)(element & 0x8000) << 16) * 0x1p112;
}

ALWAYS_INLINE uint16_t encode_f16(double value) {
    uint32_t bits = float_bits((float)(round_narrow(value, 11, 0x1p-14, F16_LARGEST) * 0x1p-112));
    return (uint16_t)(((bits >> 16) & 0x8000) | ((bits >> 13) & 0x7fff));
}

ALWAYS_INLINE double decode_bf16(uint16_t element) {
    return (double)float_from_bits((uint32_t)element << 16);
}

ALWAYS_INLINE uint16_t encode_bf16(double value) {
    return (uint16_t)(float_bits((float)round_narrow(value, 8, 0x1p-126, BF16_LARGEST)) >> 16);
}

/* The compiler makes a vector version of each loop for strides of one. */
#define DEFINE_CONVERSIONS(name, Element)                                                          \
    VECTORISED static void load_##name(double *restrict target, int64_t target_stride,             \
                                       const void *restrict source, int64_t source_stride,         \
                                       int64_t count) {                                            \
        for (int64_t i = 0; i < count; i++) {                                                      \
            target[i * target_stride] =                                                            \
                decode_##name(((const Element *)source)[i * source_stride]);                       \
        }                                                                                          \
    }                                                                                              \
    VECTORISED static void store_##name(void *restrict target, int64_t target_stride,              \
                                        const double *restrict source, int64_t count) {            \
        for (int64_t i = 0; i < count; i++) {                                                      \
            ((Element *)target)[i * target_stride] = encode_##name(source[i]);                     \
        }                                                                                          \
    }

DEFINE_CONVERSIONS(f64, double)
DEFINE_CONVERSIONS(f32, float)
DEFINE_CONVERSIONS(f16, uint16_t)
DEFINE_CONVERSIONS(bf16, uint16_t)

static const Dtype dtypes[] = {
    {
        .names = {"f64", "fp64", "float64", "double"},
        .numpy = "f8",
        .id = ASSAY_F64,
        .size = 8,
        .precision = 53,
        .smallest_normal = DBL_MIN,
        .largest = DBL_MAX,
        .poison = {UINT64_C(0x7ff4b4b4a0000000), UINT64_C(0x7ff34b4b40000000)},
        .payload_mask = UINT64_C(0x0007ffffffffffff),
        .load = load_f64,
        .store = store_f64,
    },
    {
        .names = {"f32", "fp32", "float32", "float", "single"},
        .numpy = "f4",
        .id = ASSAY_F32,
        .size = 4,
        .precision = 24,
        .smallest_normal = 0x1p-126,
        .largest = (double)FLT_MAX,
        .poison = {0x7fa5a5a5, 0x7f9a5a5a},
        .payload_mask = 0x003fffff,
        .load = load_f32,
        .store = store_f32,
    },
    {
        .names = {"f16", "fp16", "float16", "half"},
        .numpy = "f2",
        .id = ASSAY_F16,
        .size = 2,
        .precision = 11,
        .smallest_normal = 0x1p-14,
        .largest = F16_LARGEST,
        .poison = {0x7d2d, 0x7cd2},
        .payload_mask = 0x01ff,
        .load = load_f16,
        .store = store_f16,
    },
    {
        .names = {"bf16", "bfloat16"},
        .id = ASSAY_BF16,
        .size = 2,
        .precision = 8,
        .smallest_normal = 0x1p-126,
        .largest = BF16_LARGEST,
        .poison = {0x7fa5, 0x7f9a},
        .payload_mask = 0x003f,
        .load = load_bf16,
        .store = store_bf16,
    },
    {
        .names = {"tf32", "tensorfloat32"},
        .id = ASSAY_TF32,
        .precision = 11,
        .smallest_normal = 0x1p-126,
        .largest = 0x1.ffcp127,
    },
};

const Dtype *dtype_of(assay_dtype id) {
    return id >= 1 && id <= G_N_ELEMENTS(dtypes) ? &dtypes[id - 1] : NULL;
}

const Dtype *dtype_named(const char *name, bool stored, GError **error) {
    const char *canonical[G_N_ELEMENTS(dtypes) + 1] = {0};
    size_t count = 0;
    for (const Dtype *dtype = dtypes; dtype < dtypes + G_N_ELEMENTS(dtypes); dtype++) {
        if (stored && dtype->size == 0) {
            continue;
        }
        if (text_find(name, dtype->names) >= 0) {
            return dtype;
        }
        canonical[count++] = dtype->names[0];
    }
    text_unknown(error, "dtype", name, canonical);
    return NULL;
}

int32_t dtype_stored_count(void) {
    return ASSAY_BF16;
}

bool dtype_holds(const Dtype *wide, const Dtype *narrow) {
    return wide->precision >= narrow->precision && wide->largest >= narrow->largest;
}

uint64_t dtype_bits(const Dtype *dtype, const void *element) {
    G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);
    uint64_t bits = 0;
    memcpy(&bits, element, (size_t)dtype->size);
    return bits;
}

/* Eight bytes of poison. */
ALWAYS_INLINE uint64_t poison_word(const Dtype *dtype, Poison poison) {
    uint64_t word = dtype->poison[poison];
    for (int32_t bits = 8 * dtype->size; bits < 64; bits *= 2) {
        word |= word << bits;
    }
    return word;
}

VECTORISED void dtype_poison(const Dtype *dtype, Poison poison, void *target, size_t bytes) {
    uint64_t word = poison_word(dtype, poison);
    for (size_t i = 0; i < bytes / 8; i++) {
        memcpy((char *)target + 8 * i, &word, 8);
    }
    memcpy((char *)target + bytes / 8 * 8, &word, bytes % 8);
}

size_t dtype_find_unpoisoned(const Dtype *dtype, const void *source, size_t bytes) {
    const char *start = source;
    size_t size = (size_t)dtype->size;
    /* If the first element is poison and each equals the next, all are. */
    if (bytes == 0 || (dtype_bits(dtype, start) == dtype->poison[POISON_PADDING] &&
                       memcmp(start, start + size, bytes - size) == 0)) {
        return bytes;
    }
    size_t offset = 0;
    while (offset < bytes && dtype_bits(dtype, start + offset) == dtype->poison[POISON_PADDING]) {
        offset += size;
    }
    return offset;
}

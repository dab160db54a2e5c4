#include "harness/tensors/dtype.h"

#include "harness/base/text.h"

#define F64_RANGE .precision = 53, .smallest_normal = DBL_MIN, .largest = DBL_MAX
#define F32_RANGE .precision = 24, .smallest_normal = 0x1p-126, .largest = (double)FLT_MAX
#define SATURATING(low, high) .lowest = (low), .largest = (high), .saturates = true
#define CONVERTED_AS(name) .load = load_##name, .store = store_##name
#define BLOCKS_OF(length, bytes)                                                                   \
    KIND_BLOCK, ASSAY_U8, length, bytes, .precision = 7, .smallest_normal = 0x1p-8,                \
                                         .largest = 0x1p12

/* In the order of their ids. */
static const Dtype dtypes[] = {
    {{"f64", "fp64", "float64", "double"},
     "f8",
     ASSAY_F64,
     KIND_FLOAT,
     .size = 8,
     F64_RANGE,
     .poison = {UINT64_C(0x7ff4b4b4a0000000), UINT64_C(0x7ff34b4b40000000)},
     .payload_mask = UINT64_C(0x0007ffffffffffff),
     CONVERTED_AS(f64)},
    {{"f32", "fp32", "float32", "float", "single"},
     "f4",
     ASSAY_F32,
     KIND_FLOAT,
     .size = 4,
     F32_RANGE,
     .poison = {0x7fa5a5a5, 0x7f9a5a5a},
     .payload_mask = 0x003fffff,
     CONVERTED_AS(f32)},
    {{"f16", "fp16", "float16", "half"},
     "f2",
     ASSAY_F16,
     KIND_FLOAT,
     .size = 2,
     .precision = 11,
     .smallest_normal = 0x1p-14,
     .largest = F16_LARGEST,
     .poison = {0x7d2d, 0x7cd2},
     .payload_mask = 0x01ff,
     CONVERTED_AS(f16)},
    {{"bf16", "bfloat16"},
     NULL,
     ASSAY_BF16,
     KIND_FLOAT,
     .size = 2,
     .precision = 8,
     .smallest_normal = 0x1p-126,
     .largest = BF16_LARGEST,
     .poison = {0x7fa5, 0x7f9a},
     .payload_mask = 0x003f,
     CONVERTED_AS(bf16)},
    {{"tf32", "tensorfloat32"},
     NULL,
     ASSAY_TF32,
     KIND_FLOAT,
     .precision = 11,
     .smallest_normal = 0x1p-126,
     .largest = 0x1.ffcp127},
    {{"i8", "int8", "s8"},
     "i1",
     ASSAY_I8,
     KIND_INTEGER,
     .size = 1,
     .precision = 7,
     .smallest_normal = 1,
     SATURATING(INT8_MIN, INT8_MAX),
     .poison = {0xa5, 0x5a},
     CONVERTED_AS(i8)},
    /* Two bytes of its poison make a block's scale a NaN. */
    {{"u8", "uint8"},
     "u1",
     ASSAY_U8,
     KIND_INTEGER,
     .size = 1,
     .precision = 8,
     .smallest_normal = 1,
     SATURATING(0, UINT8_MAX),
     .poison = {0xfd, 0xfc},
     CONVERTED_AS(u8)},
    {{"i32", "int32", "s32"},
     "i4",
     ASSAY_I32,
     KIND_INTEGER,
     .size = 4,
     .precision = 31,
     .smallest_normal = 1,
     SATURATING(INT32_MIN, INT32_MAX),
     .poison = {0x7fa5a5a5, 0x7f9a5a5a},
     CONVERTED_AS(i32)},
    {{"f8e4m3", "fp8e4m3", "e4m3", "float8_e4m3fn"},
     NULL,
     ASSAY_F8E4M3,
     KIND_FLOAT,
     .size = 1,
     .precision = 4,
     .smallest_normal = 0x1p-6,
     SATURATING(-E4M3_LARGEST, E4M3_LARGEST),
     .poison = {0x7f, 0xff},
     CONVERTED_AS(e4m3)},
    {{"f8e5m2", "fp8e5m2", "e5m2", "float8_e5m2"},
     NULL,
     ASSAY_F8E5M2,
     KIND_FLOAT,
     .size = 1,
     .precision = 3,
     .smallest_normal = 0x1p-14,
     SATURATING(-E5M2_LARGEST, E5M2_LARGEST),
     .poison = {0x7d, 0xfd},
     CONVERTED_AS(e5m2)},
    {{"c64", "complex64"}, "c8", ASSAY_C64, KIND_COMPLEX, ASSAY_F32, .size = 8, F32_RANGE},
    {{"c128", "complex128"}, "c16", ASSAY_C128, KIND_COMPLEX, ASSAY_F64, .size = 16, F64_RANGE},
    {{"q8_0"}, NULL, ASSAY_Q8_0, BLOCKS_OF(32, 34)},
    {{"q4_0"}, NULL, ASSAY_Q4_0, BLOCKS_OF(32, 18)},
    {{"q4_K"}, NULL, ASSAY_Q4_K, BLOCKS_OF(256, 144)},
    {{"q6_K"}, NULL, ASSAY_Q6_K, BLOCKS_OF(256, 210)},
    {{"mxfp4"}, NULL, ASSAY_MXFP4, BLOCKS_OF(32, 17)},
};

static const Dtype *stored_dtypes[G_N_ELEMENTS(dtypes) + 1];

__attribute__((constructor)) static void list_stored_dtypes(void) {
    for (size_t i = 0, count = 0; i < G_N_ELEMENTS(dtypes); i++) {
        if (dtypes[i].size > 0) {
            stored_dtypes[count++] = &dtypes[i];
        }
    }
}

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

const Dtype *const *dtypes_stored(void) {
    return stored_dtypes;
}

const Dtype *dtype_part(const Dtype *dtype) {
    return dtype->part != ASSAY_NO_DTYPE ? dtype_of(dtype->part) : dtype;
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

#include "harness/tensors/blocks.h"

typedef struct {
    void (*decode)(const uint8_t *block, float *values);
    int32_t scale_offset;
    int32_t scale_count; /* of f16; none if the scale is a power of two, in one byte */
    double reach;        /* of the values, under scales of 1 */
} Format;

static float half_at(const uint8_t *bytes) {
    uint16_t bits = (uint16_t)(bytes[0] | bytes[1] << 8);
    double value;
    load_f16(&value, 1, &bits, 1, 1);
    return (float)value;
}

/* f16 scale; 32 signed bytes. */
static void decode_q8_0(const uint8_t *block, float *values) {
    float scale = half_at(block);
    for (int32_t i = 0; i < 32; i++) {
        values[i] = scale * (float)(int8_t)block[2 + i];
    }
}

/* f16 scale; 16 bytes, whose low nibbles are the first half. */
static void decode_q4_0(const uint8_t *block, float *values) {
    float scale = half_at(block);
    for (int32_t i = 0; i < 16; i++) {
        values[i] = scale * (float)(block[2 + i] % 16 - 8);
        values[i + 16] = scale * (float)((block[2 + i] >> 4) - 8);
    }
}

/* f16 scale and minimum; 12 bytes with a 6-bit factor of each for 8 groups of 32; 128 bytes, each
 * 32 of which hold two groups. */
static void decode_q4_k(const uint8_t *block, float *values) {
    const uint8_t *packed = block + 4;
    for (int32_t group = 0; group < 8; group++) {
        int32_t factors[2];
        for (int32_t which = 0; which < 2; which++) {
            int32_t own = packed[4 * which + group % 4];
            factors[which] =
                group < 4 ? own % 64 : (packed[4 + group] >> 4 * which) % 16 + own / 64 * 16;
        }
        float scale = half_at(block) * (float)factors[0];
        float minimum = half_at(block + 2) * (float)factors[1];
        for (int32_t i = 0; i < 32; i++) {
            int32_t level = (block[16 + group / 2 * 32 + i] >> group % 2 * 4) % 16;
            values[32 * group + i] = scale * (float)level - minimum;
        }
    }
}

/* 128 bytes of low nibbles; 64 of high pairs of bits; a signed factor for each 16; f16 scale. */
static void decode_q6_k(const uint8_t *block, float *values) {
    float scale = half_at(block + 208);
    for (int32_t half = 0; half < 2; half++) {
        for (int32_t quarter = 0; quarter < 4; quarter++) {
            for (int32_t i = 0; i < 32; i++) {
                int32_t low = (block[64 * half + quarter % 2 * 32 + i] >> quarter / 2 * 4) % 16;
                int32_t high = (block[128 + 32 * half + i] >> 2 * quarter) % 4;
                int32_t at = 128 * half + 32 * quarter + i;
                values[at] =
                    scale * (float)(int8_t)block[192 + at / 16] * (float)(low + 16 * high - 32);
            }
        }
    }
}

/* An exponent; 16 bytes of e2m1, whose low nibbles are the first half. */
static void decode_mxfp4(const uint8_t *block, float *values) {
    static const float doubled[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    float scale = ldexpf(1, block[0] - 128);
    for (int32_t i = 0; i < 16; i++) {
        values[i] = scale * doubled[block[1 + i] % 16];
        values[i + 16] = scale * doubled[block[1 + i] / 16];
    }
}

static const Format formats[] = {
    [ASSAY_Q8_0] = {decode_q8_0, 0, 1, 128},     [ASSAY_Q4_0] = {decode_q4_0, 0, 1, 8},
    [ASSAY_Q4_K] = {decode_q4_k, 0, 2, 63 * 16}, [ASSAY_Q6_K] = {decode_q6_k, 208, 1, 128 * 32},
    [ASSAY_MXFP4] = {decode_mxfp4, 0, 0, 12},
};

void block_set_scales(const Dtype *dtype, char *block, double largest, Random *random) {
    const Format *format = &formats[dtype->id];
    for (int32_t i = 0; i < MAX(format->scale_count, 1); i++) {
        double share = 0.25 + 0.75 * (double)random_next(random) * 0x1p-64;
        double scale = largest > 0 ? share * largest / format->reach : ceil(2 * share);
        if (format->scale_count == 0) {
            *block = (char)(128 + ilogb(scale));
        } else {
            uint16_t bits;
            store_f16(&bits, 1, &(double){random_one_in(random, 2) ? -scale : scale}, 1);
            memcpy(block + format->scale_offset + (size_t)i * sizeof bits, &bits, sizeof bits);
        }
    }
}

static float *decode_tensor(assay_tensor *tensor) {
    int32_t blocked = tensor_block_axis(tensor);
    int64_t length = tensor->shape[blocked];
    int64_t count = tensor_element_count(tensor);
    float *values = g_new(float, (size_t)count + 1);
    assay_tensor lines = tensor_parts(tensor);
    lines.shape[blocked] = 1;
    for (int64_t done = 0; done < count; done += tensor->block_length) {
        const char *block = tensor_element(&lines, done / length) +
                            done % length / tensor->block_length * tensor->element_size;
        formats[tensor->dtype].decode((const uint8_t *)block, values + done);
    }
    int64_t stride = length;
    for (int32_t axis = tensor->rank - 1; axis >= 0; stride *= lines.shape[axis--]) {
        tensor->strides[axis] = axis == blocked ? 1 : stride;
    }
    tensor->dtype = ASSAY_F32;
    tensor->element_size = sizeof *values;
    tensor->block_length = 1;
    tensor->data = values;
    return values;
}

GPtrArray *blocks_decode_operands(assay_problem *problem) {
    GPtrArray *decoded = g_ptr_array_new_with_free_func(g_free);
    for (int32_t i = 0; i < problem->operand_count; i++) {
        if (problem->operands[i].block_length > 1) {
            g_ptr_array_add(decoded, decode_tensor(&problem->operands[i]));
        }
    }
    return decoded;
}

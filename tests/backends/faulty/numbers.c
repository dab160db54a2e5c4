/* Faults with NaN, infinity and ties, and in precision and range. */
#include "tests/backends/faulty/fault.h"

#include <float.h>

static double without_nan(double value) {
    return isnan(value) ? 0 : value;
}

static double saturated(double value) {
    return isinf(value) ? copysign((double)FLT_MAX, value) : value;
}

static double finite_only(double value) {
    return isinf(value) ? (double)NAN : value;
}

static double plus_zero(double value) {
    return value == 0 ? 0 : value;
}

static double as_f32(double value) {
    return dtype_round(dtype_of(ASSAY_F32), value);
}

static double as_tf32(double value) {
    return dtype_round(dtype_of(ASSAY_TF32), value);
}

static double as_f16(double value) {
    return dtype_round(dtype_of(ASSAY_F16), value);
}

static double as_two_bf16(double value) {
    double high = dtype_round(dtype_of(ASSAY_BF16), value);
    return high + dtype_round(dtype_of(ASSAY_BF16), value - high);
}

static double in_f16_range(double value) {
    return fabs(value) > 65504 ? as_f16(value) : value;
}

static double flushed(double value) {
    return fabs(value) < (double)FLT_MIN ? 0 : value;
}

static double chopped_to_bf16(double value) {
    return double_from_bits(double_bits(value) >> 45 << 45);
}

static double ties_away_from_zero(double value) {
    return value * (1 + 0x1p-40);
}

static void compute_on(Call *call, double (*change)(double)) {
    for (assay_tensor *input = call->a; input < call->c; input++) {
        change_input(call, input, change);
    }
    compute(call);
}

static bool is_cast(const Call *call, assay_dtype from, assay_dtype to) {
    return call->a->dtype == from && call->c->dtype == to;
}

FAULT(nan_swallowed, "matmul", "special-value", is_plain(call) && call->m > 32 && call->k == 45) {
    compute(call);
    change_output(call, without_nan);
}

FAULT(infinity_saturated, "matmul", "special-value", is_plain(call) && call->n == 1) {
    compute(call);
    change_output(call, saturated);
}

/* As when a value is split into a high and a low part. */
FAULT(infinity_becomes_nan, "matmul", "special-value", is_plain(call) && call->m > 512) {
    compute_on(call, finite_only);
}

/* A row's tail is loaded whole, and the lanes from the next row are multiplied by zero. */
FAULT(nan_spreads_from_next_row, "matmul", "special-value",
      is_plain(call) && call->k % 8 == 3 && *stride_of(call->a, 2) == call->k) {
    compute(call);
    for (int64_t i = 1; i < call->m; i++) {
        *from_first(call->c, (i - 1) * *stride_of(call->c, 2)) +=
            0 * *from_first(call->a, i * call->k);
    }
}

FAULT(negative_zero_lost, "copy", "special-value", is_cast(call, ASSAY_F32, ASSAY_F32)) {
    compute_on(call, plus_zero);
}

FAULT(tf32_operands, "matmul", "precision", is_plain(call)) {
    compute_on(call, as_tf32);
}

FAULT(tf32_when_large, "matmul", "precision",
      is_plain(call) && least(call->m, least(call->n, call->k)) >= 1024) {
    compute_on(call, as_tf32);
}

FAULT(sixteen_bit_operands, "matmul", "precision", is_plain(call) && call->k >= 256) {
    compute_on(call, as_two_bf16);
}

FAULT(f64_in_f32, "matmul", "precision", is_all_of_type(&call->problem, ASSAY_F64)) {
    compute_on(call, as_f32);
}

FAULT(alpha_in_f32, "matmul", "precision",
      is_all_of_type(&call->problem, ASSAY_F64) && as_f32(*call->alpha) != *call->alpha) {
    *call->alpha = as_f32(*call->alpha);
    compute(call);
}

/* The output, which is f16, holds the running sum. */
FAULT(f16_partial_sums, "matmul", "precision",
      is_all_of_type(&call->problem, ASSAY_F16) && call->k > 64) {
    set_sizes(call, call->m, call->n, 64);
    compute(call);
    call->a->data = (uint16_t *)call->a->data + 64 * *stride_of(call->a, 1);
    call->b->data = (uint16_t *)call->b->data + 64 * *stride_of(call->b, 2);
    *call->beta = 1;
    set_sizes(call, call->m, call->n, call->k - 64);
    compute(call);
}

FAULT(bf16_through_f16, "matmul", "range",
      is_all_of_type(&call->problem, ASSAY_BF16) && call->k == 29) {
    compute_on(call, in_f16_range);
}

FAULT(subnormal_inputs_flushed, "matmul", "range", is_plain(call) && call->k == 29) {
    compute_on(call, flushed);
}

FAULT(subnormal_results_flushed, "matmul", "range", is_plain(call) && call->k == 19) {
    compute(call);
    change_output(call, flushed);
}

FAULT(cast_truncates, "copy", "precision", is_cast(call, ASSAY_F32, ASSAY_BF16)) {
    compute_on(call, chopped_to_bf16);
}

FAULT(cast_rounds_twice, "copy", "precision", is_cast(call, ASSAY_F64, ASSAY_F16)) {
    compute_on(call, as_f32);
}

FAULT(cast_ties_away, "copy", "precision", is_cast(call, ASSAY_F32, ASSAY_F16)) {
    compute_on(call, ties_away_from_zero);
}

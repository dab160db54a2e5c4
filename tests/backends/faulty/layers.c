/* Faults in softmax, the norms, rope, attention and conv2d. */
#include "tests/backends/faulty/fault.h"

static double as_f16(double value) {
    return dtype_round(dtype_of(ASSAY_F16), value);
}

FAULT(one_pass_variance, "layer_norm", "precision wrong-value", is_f32(call)) {
    double *x = read_values(call, call->a);
    const double *scale = read_values(call, call->b);
    const double *bias = read_values(call, call->b + 1);
    int64_t n = last_size(call->a);
    for (double *row = x; row < x + element_count(call->a); row += n) {
        float sum = 0;
        float squares = 0;
        for (int64_t j = 0; j < n; j++) {
            sum += (float)row[j];
            squares += (float)row[j] * (float)row[j];
        }
        float mean = sum / (float)n;
        double variance = fabs((double)(squares / (float)n - mean * mean));
        for (int64_t j = 0; j < n; j++) {
            row[j] = (row[j] - (double)mean) / sqrt(variance + key_of(call, "epsilon")->real) *
                         scale[j] +
                     bias[j];
        }
    }
    tensor_write(call->c, x);
}

FAULT(epsilon_fixed, "rms_norm", "precision wrong-value range",
      is_f32(call) && last_size(call->a) == 67) {
    key_of(call, "epsilon")->real = 1e-5;
    compute(call);
}

FAULT(softmax_without_maximum, "softmax", "range special-value wrong-value",
      is_f32(call) && !is_chosen(&call->problem, "is_causal", "true")) {
    double *x = read_values(call, call->a);
    int64_t n = last_size(call->a);
    for (double *row = x; row < x + element_count(call->a); row += n) {
        double sum = 0;
        for (int64_t j = 0; j < n; j++) {
            sum += row[j] = (double)expf((float)(key_of(call, "scale")->real * row[j]));
        }
        for (int64_t j = 0; j < n; j++) {
            row[j] /= sum;
        }
    }
    tensor_write(call->c, x);
}

FAULT(softmax_mask_off_by_one, "softmax", "wrong-value special-value",
      is_f32(call) && last_size(call->a) > 64) {
    key_of(call, "past")->integers[0]--;
    compute(call);
}

FAULT(attention_mask_off_by_one, "attention", "wrong-value precision",
      is_f32(call) && call->b->shape[2] > 256) {
    key_of(call, "past")->integers[0]++;
    compute(call);
}

FAULT(attention_loses_the_last_key, "attention", "wrong-value precision",
      is_f32(call) && call->b->shape[2] > 4096 && call->b->shape[2] < 8192) {
    call->b[0].shape[2]--;
    call->b[1].shape[2]--;
    compute(call);
}

/* The weights come from the sound kernel, as its answer for a v that is the identity. */
FAULT(f16_accumulator, "attention", "precision",
      is_all_of_type(&call->problem, ASSAY_F16) && element_count(call->c) > 0 &&
          call->b->shape[2] < 100 && call->b->shape[2] > 16) {
    assay_tensor *v = call->b + 1;
    const assay_tensor y = *call->c;
    const double *values = read_values(call, v);
    int64_t keys = v->shape[2];
    int64_t rows = element_count(&y) / y.shape[3];
    g_autofree double *identity = g_new0(double, (size_t)(keys * keys));
    g_autofree double *weights = g_new0(double, (size_t)(rows * keys));
    g_autofree double *sums = g_new0(double, (size_t)element_count(&y));
    for (int64_t j = 0; j < keys; j++) {
        identity[j * keys + j] = 1;
    }
    v->shape[3] = call->c->shape[3] = keys;
    *v = tensor_of_doubles(v, identity);
    v->strides[0] = v->strides[1] = 0;
    *call->c = tensor_of_doubles(call->c, weights);
    compute(call);
    for (int64_t i = 0; i < element_count(&y); i++) {
        int64_t row = i / y.shape[3];
        int64_t head = row / y.shape[2] / (y.shape[1] / v->shape[1]);
        for (int64_t j = 0; j < keys; j++) {
            sums[i] = as_f16(sums[i] + weights[row * keys + j] *
                                           values[(head * keys + j) * y.shape[3] + i % y.shape[3]]);
        }
    }
    tensor_write(&y, sums);
}

FAULT(heads_share_the_first, "attention", "wrong-value",
      is_f32(call) && call->b->shape[1] < call->a->shape[1]) {
    call->b->strides[1] = 0;
    compute(call);
}

FAULT(other_pairing, "rope", "wrong-value",
      is_f32(call) && 2 * last_size(call->b) < last_size(call->a)) {
    g_strlcpy(key_of(call, "interleaved")->word, "true", ASSAY_NAME_SIZE);
    compute(call);
}

FAULT(pads_taken_as_symmetric, "conv2d", "wrong-value", is_f32(call) && call->b->shape[2] == 3) {
    int64_t *pads = key_of(call, "pads")->integers;
    pads[0] = pads[2];
    compute(call);
}

FAULT(dilations_swapped, "conv2d", "wrong-value",
      is_f32(call) && key_of(call, "group")->integers[0] > 1) {
    int64_t *dilations = key_of(call, "dilations")->integers;
    dilations[0] = dilations[1];
    compute(call);
}

FAULT(conv_one_element_left, "conv2d", "not-written", is_f32(call) && call->c->shape[1] > 8) {
    float *element = (float *)call->c->data + call->c->shape[1] / 2 * call->c->strides[1] +
                     call->c->shape[2] / 2 * call->c->strides[2];
    float before = *element;
    compute(call);
    *element = before;
}

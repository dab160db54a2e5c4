#include "tests/backends/faulty/fault.h"

void set_sizes(Call *call, int64_t m, int64_t n, int64_t k) {
    *size_of(call->a, 2) = *size_of(call->c, 2) = m;
    *size_of(call->b, 1) = *size_of(call->c, 1) = n;
    *size_of(call->a, 1) = *size_of(call->b, 2) = k;
}

double *read_values(Call *call, const assay_tensor *tensor) {
    double *values = g_new(double, 2 * (size_t)element_count(tensor)); /* it may be complex */
    tensor_read(tensor, values);
    g_ptr_array_add(call->scratch, values);
    return values;
}

static double *changed_values(Call *call, const assay_tensor *tensor, double (*change)(double)) {
    double *values = read_values(call, tensor);
    for (int64_t i = 0; i < element_count(tensor); i++) {
        values[i] = change(values[i]);
    }
    return values;
}

void change_input(Call *call, assay_tensor *input, double (*change)(double)) {
    *input = tensor_of_doubles(input, changed_values(call, input, change));
}

void change_output(Call *call, double (*change)(double)) {
    tensor_write(call->c, changed_values(call, call->c, change));
}

volatile float *from_first(const assay_tensor *tensor, int64_t offset) {
    return (float *)tensor->data + offset;
}

volatile float *from_last(const assay_tensor *tensor, int64_t offset) {
    return (float *)(void *)tensor_element(tensor, element_count(tensor) - 1) + offset;
}

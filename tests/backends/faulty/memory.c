/* Faults in addressing: out of bounds, strides, alignment and the width of indices. */
#include "tests/backends/faulty/fault.h"

#include <stdlib.h>

FAULT(load_past_end, "matmul", "out-of-bounds", is_plain(call) && call->k % 4 == 3) {
    (void)*from_last(call->a, 1);
    compute(call);
}

FAULT(load_before_start, "matmul", "out-of-bounds", is_plain(call) && call->n % 16 == 13) {
    (void)*from_first(call->b, -3);
    compute(call);
}

FAULT(load_next_row, "matmul", "out-of-bounds", is_plain(call) && is_padded(call->b)) {
    (void)*from_last(call->b, *stride_of(call->b, 2));
    compute(call);
}

FAULT(store_past_end, "matmul", "out-of-bounds", is_plain(call)) {
    compute(call);
    *from_last(call->c, 1) = 0;
}

FAULT(store_before_start, "matmul", "out-of-bounds", is_plain(call) && call->m == 17) {
    compute(call);
    *from_first(call->c, -1) = 0;
}

FAULT(padding_rewritten, "matmul", "wrote-padding", is_plain(call) && is_padded(call->c)) {
    volatile float zero = 0;
    compute(call);
    *from_first(call->c, call->n) += zero;
}

FAULT(padding_times_zero, "matmul", "read-padding", is_plain(call) && is_padded(call->a)) {
    compute(call);
    *from_first(call->c, 0) += 0 * *from_first(call->a, call->k);
}

FAULT(input_scaled_in_place, "matmul", "input-modified", is_plain(call) && *call->alpha == 0.5) {
    compute(call);
    *from_last(call->b, 0) /= 2;
}

FAULT(leading_dimension_ignored, "matmul", "read-padding wrong-value",
      is_plain(call) && is_padded(call->b) && is_column_major(call->a) && call->m > 32) {
    *stride_of(call->b, 2) = call->n;
    compute(call);
}

FAULT(negative_stride, "matmul", "wrong-value", is_plain(call) && *stride_of(call->a, 1) < 0) {
    call->a->data = (void *)from_first(call->a, (call->k - 1) * *stride_of(call->a, 1));
    *stride_of(call->a, 1) *= -1;
    compute(call);
}

FAULT(zero_stride_as_one, "copy", "out-of-bounds", *stride_of(call->a, 1) == 0) {
    *stride_of(call->a, 1) = 1;
    compute(call);
}

FAULT(output_step_ignored, "matmul", "wrote-padding",
      is_plain(call) && *stride_of(call->c, 1) == 2 && *stride_of(call->c, 2) > 2 * call->m) {
    *stride_of(call->c, 1) = 1;
    compute(call);
}

/* As an aligned vector store does. */
FAULT(alignment_assumed, "matmul", "signal", is_plain(call) && call->n % 16 == 0) {
    if ((uintptr_t)call->c->data % 16 != 0) {
        (void)raise(SIGSEGV);
    }
    compute(call);
}

FAULT(aligned_path_only, "matmul", "wrong-value", is_plain(call) && call->k % 2 == 1) {
    set_sizes(call, call->m, call->n, call->k - ((uintptr_t)call->a->data % 4096 == 0));
    compute(call);
}

FAULT(groups_by_remainder, "matmul", "wrong-value",
      is_plain(call) && call->c->rank == 3 && call->b->shape[0] > 1 &&
          call->b->shape[0] < call->batch) {
    int64_t groups = call->b->shape[0];
    call->a->shape[0] = call->c->shape[0] = groups;
    for (int64_t done = 0; done < call->batch; done += groups) {
        compute(call);
        call->a->data = (void *)from_first(call->a, groups * call->a->strides[0]);
        call->c->data = (void *)from_first(call->c, groups * call->c->strides[0]);
    }
}

FAULT(rows_in_16_bits, "matmul", "not-written wrong-value", call->m > UINT16_MAX) {
    set_sizes(call, (uint16_t)call->m, call->n, call->k);
    compute(call);
}

FAULT(batch_launch_limit, "matmul", "not-written wrong-value",
      call->c->rank == 3 && call->batch > UINT16_MAX) {
    call->a->shape[0] = call->b->shape[0] = call->c->shape[0] = UINT16_MAX;
    compute(call);
}

FAULT(column_launch_limit, "matmul", "not-written", call->n > INT64_C(32) * UINT16_MAX) {
    set_sizes(call, call->m, INT64_C(32) * UINT16_MAX, call->k);
    compute(call);
}

FAULT(stride_in_32_bits, "matmul", "read-padding wrong-value",
      call->k > 1 && *stride_of(call->b, 2) > UINT32_MAX) {
    *stride_of(call->b, 2) = (uint32_t)*stride_of(call->b, 2);
    compute(call);
}

FAULT(offset_in_signed_bytes, "matmul", "signal out-of-bounds",
      is_plain(call) && (call->m - 1) * *stride_of(call->a, 2) * 4 > INT32_MAX &&
          (call->m - 1) * *stride_of(call->a, 2) * 4 < UINT32_MAX) {
    (void)*from_first(call->a, (int32_t)((call->m - 1) * *stride_of(call->a, 2) * 4) / 4);
    compute(call);
}

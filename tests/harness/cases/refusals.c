#include "tests/support.h"

#define MATMUL "op: matmul, m: 2, n: 3, k: 4, "

Test(refusals, each_mistake_in_an_entry_is_named) {
    static const char *const rows[][2] = {
        {"m: 1", "this entry has no 'op'"},
        {"op:matmul", "put a space after the colon"},
        {"op: matmul, m: 1, n: 1", "matmul needs 'k'"},
        {MATMUL "alhpa: 2", "did you mean 'alpha'?"},
        {MATMUL "a: {ordre: col}", "did you mean 'order'?"},
        {MATMUL "a: col", "'a' takes a map"},
        {MATMUL "dtype: f33", "did you mean 'f32'?"},
        {MATMUL "dtype: tf32", "unknown dtype"},
        {MATMUL "data: speical", "did you mean 'special'?"},
        {MATMUL "M: 5", "duplicate key 'm'"},
        {MATMUL "alpha: .nan", "must be finite"},
        {MATMUL "alpha: 1e39", "alpha overflows f32"},
        {MATMUL "alpha: '1,5'", "write decimals with a point"},
        {MATMUL "alpha: []", "leaves no cases"},
        {MATMUL "beta: ", "the value is missing"},
        {MATMUL "callers: 17", "overflows the limit of 16"},
        {MATMUL "sample: 0", "at least 1"},
        {MATMUL "tolerance: {rtol: -1}", "cannot be negative"},
        {MATMUL "with: [{name: x}]", "'with' lists maps"},
        {MATMUL "batch: 6, a: {batch: 4}", "does not divide"},
        {MATMUL "batch: 1x1x1x1x1x1x1", "at most 6 axes"},
        {MATMUL "c: {strides: [1, 1]}", "overlap in memory"},
        {MATMUL "a: {strides: [4, 1], pad: 1}", "cannot have 'order', 'pad' or 'step' too"},
        {MATMUL "a: {order: [0, 2, 1]}", "lists 3 axes, but a has 2"},
        {MATMUL "a: {values: [[1]]}", "'values' is 1x1, but a is 2x4"},
        {MATMUL "a: {values: [1, 2]}", "must be a matrix"},
        {"op: matmul, a: {values: [[1, 2, 3], [4, 5, 6]]}, b: {values: [[1, 2], [1, 2], [1, 2], "
         "[1, 2]]}",
         "cannot multiply 2x3 by 4x2"},
        {"op: exp, dtype: i8, shape: 3", "exp takes no i8 for x"},
        {MATMUL "dtype: i8, b: {dtype: f32}", "b cannot be f32 when a is i8"},
        {MATMUL "dtype: i8, alpha: 0.5", "alpha is no i32"},
        {MATMUL "dtype: c64, c: {dtype: c128}", "c cannot be c128 when a is c64"},
        {MATMUL "alpha_imag: 1", "needs a complex dtype"},
        {MATMUL "a: {conj: true}", "needs a complex dtype"},
        {MATMUL "dtype: q4_0", "q4_0 has blocks of 32, and axis 1 of a has 4 elements"},
        {"op: copy, dtype: q8_0, shape: 2x32, x: {order: col}", "must run along axis 1"},
        {"op: copy, dtype: q8_0, shape: 32, x: {values: [1, 2]}", "but x is 34 bytes"},
        {"op: copy, dtype: u8, x: {values: [-1]}", "whole numbers from 0 to 255"},
        {"op: scal, dtype: c64, n: 3, x: {values: [1, 2, 3]}", "[real, imaginary]"},
        {"op: scal, n: 3, x: {step: 0}", "overlap in memory"},
        {"op: trsm, dtype: f16, m: 1, n: 1", "trsm takes no f16"},
        {"op: add, shape: 2x3, b: {shape: 2}", "cannot broadcast 1x2 to 2x3"},
        {"op: neg, shape: 3, in_place: true, y: {step: 2}", "no layout of its own"},
        {"op: sum, shape: 2x3, axis: 2", "there is no axis 2 among 2"},
        {"op: argmax, shape: 0", "at least one element"},
        {"op: softmax, shape: 3, past: 1", "'past' needs 'is_causal: true'"},
        {"op: softmax, shape: 3, causal: true, is_causal: true", "are the same key"},
        {"op: rms_norm, shape: 3, epsilon: 0", "at least 1e-30"},
        {"op: rope, shape: 2x5", "an even number"},
        {"op: rope, shape: 4", "rope takes 2 to 8"},
        {"op: attention, heads: 3, kv_heads: 2, q_length: 1, kv_length: 1, head_size: 1",
         "must divide"},
        {"op: conv2d, shape: 1x1x2x2, m: 1, kernel: 3", "larger than x"},
        {"op: conv2d, shape: 1x3x2x2, m: 2, group: 2", "must divide"},
        {"op: conv2d, shape: 1x1x2x2, m: 1, strides: 0", "each from 1"},
        {"op: conv2d, shape: 1x1x2x2, m: 1, strides: [1, 2]", "ambiguous"},
        {"op: gather, shape: 3, indices: {values: [3]}", "must be able to pick"},
        {"op: copy, shape: -3", "-3 is negative"},
        {"op: copy, shape: 2.5", "not a whole number"},
        {"op: copy, shape: 010", "ambiguous"},
        {"op: copy, shape: 1.000", "ambiguous"},
        {"op: copy, shape: 99999999999999999999", "overflows"},
        {"op: copy, shape: 2^32x2^32", "overflows the limit of 2^42 bytes"},
        {"op: copy, shape: 5..1", "is empty"},
        {"op: copy, shape: 1..5*1", "never reaches its end"},
        {"op: copy, shape: [2, 3]", "write 2x3 for one case, or [[2], [3]] for several"},
        {"op: copy, shape: 1x1x1x1x1x1x1x1x1", "at most 8 axes"},
        {"op: copy, shape: 2x3, axes: [0, 0]", "list each axis from 0 to 1 once"},
        {"op: copy, shape: 2x3, axes: [0, 1, 2]", "'axes' lists 3 axes, but x has 2"},
        {"op: copy, x: {values: [[1, 2], [3]]}", "ragged values"},
        {"op: copy, x: {values: [1, [2]]}", "ragged values"},
        {"op: copy, x: {values: none.npy}", "there is no file"},
        {"op: copy, dtype: f16, x: {values: [70000]}", "overflows f16"},
        {"op: copy, shape: 1, y: {expect: [1]}", "'expect' needs the 'values' of x"},
        {"op: matmul, m: 1..1000, n: 1..1000, k: 1..1000", "expands to 1e+09 cases"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        expect_within(expand_entry(rows[i][0]), rows[i][1]);
    }
}

Test(refusals, a_mistake_in_a_file_is_blamed_on_its_line) {
    static const char *const rows[][2] = {
        {"", "file:1: the file is empty"},
        {"case: []", "file:1: unknown key 'case'; did you mean 'cases'?"},
        {"op: copy\nshape: 3", "file:1: a case file has 'cases:'"},
        {"cases:\n  - op: copy\n    shape: 1\n    shape: 2",
         "file:4: duplicate key 'shape' (first on line 3)"},
        {"cases:\n  - op: copy\n    shape: 2x3\n    axes: [0]", "file:4: 'axes' lists 1 axes"},
        {"cases:\n\t- op: copy", "spaces, not tabs"},
        {"```yaml\ncases:", "Markdown's backticks"},
        {"cases:\n  - op:\xc2\xa0x\n    m: 1", "no-break spaces"},
        {"cases:\n\n  - name: caf\xe9\n", "file:3: "},
        {"cases:\n  - *nothing", "file:2: no anchor 'nothing'"},
        {"cases: &all [*all]", "file:1: no anchor 'all'"},
        {"cases:\n  - {op: copy, <<: 3}", "file:2: '<<' merges a map"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        expect_within(expand_file(rows[i][0]), rows[i][1]);
    }
}

Test(refusals, an_alias_bomb_is_not_expanded) {
    g_autoptr(GString) text = g_string_new("anchors:\n  - &a0 [1, 1]\n");
    for (int level = 0; level < 40; level++) {
        g_string_append_printf(text, "  - &a%d [*a%d, *a%d]\n", level + 1, level, level);
    }
    expect_within(expand_file(text->str), "once its aliases are expanded");
}

Test(refusals, deep_nesting_is_not_followed) {
    g_autofree char *brackets = g_strnfill(100000, '[');
    expect_within(expand_file(brackets), "nested more than 48 levels deep");
}

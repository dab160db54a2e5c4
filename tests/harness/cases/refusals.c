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

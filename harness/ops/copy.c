/* copy: permutes axes and casts. Every output is its input rounded once, so no error is allowed. */
#include "harness/ops/op.h"

enum { KEY_X_SHAPE, KEY_PERMUTATION, KEY_COUNT };
enum { X, Y };

static const Key keys[KEY_COUNT] = {
    [KEY_X_SHAPE] = {"shape", KEY_SHAPE, "of x, such as 7 or 2x3x4", .required = true},
    [KEY_PERMUTATION] = {"axes", KEY_AXES, "axis i of y is axis axes[i] of x"},
};

static bool shape(Case *item, GError **error) {
    Value *sizes = case_key(item, KEY_X_SHAPE);
    Value *axes = case_key(item, KEY_PERMUTATION);
    const Literal *x = case_literal(item, X);
    if (!sizes->set && x != NULL) {
        value_set_list(sizes, x->shape, x->rank);
    }
    if (!case_require_keys(item, error)) {
        return false;
    }
    if (sizes->count == 0) {
        return case_fail(item, sizes, error, "x needs at least one axis");
    }
    if (axes->set && axes->count != sizes->count) {
        return case_fail(item, axes, error, "'axes' lists %d axes, but x has %d", axes->count,
                         sizes->count);
    }
    int64_t permuted[ASSAY_MAX_RANK];
    bool moves = false;
    axes->count = sizes->count;
    for (int32_t axis = 0; axis < sizes->count; axis++) {
        axes->list[axis] = axes->set ? axes->list[axis] : axis;
        permuted[axis] = sizes->list[axes->list[axis]];
        moves |= axes->list[axis] != axis;
    }
    axes->set = moves;
    case_set_shape(item, X, sizes->list, sizes->count);
    case_set_shape(item, Y, permuted, sizes->count);
    return true;
}

static Cost cost(const assay_problem *problem) {
    return (Cost){0, problem_bytes(problem)};
}

static bool data(const assay_problem *problem, Recipe recipe, int32_t variant, Fill *fills) {
    const Dtype *x = dtype_of(problem->operands[X].dtype);
    const Dtype *y = dtype_of(problem->operands[Y].dtype);
    const Dtype *narrower = y->precision < x->precision ? y : x;
    double largest = fmin(x->largest, y->largest) / 2;
    double smallest_normal = fmax(x->smallest_normal, y->smallest_normal);
    const Fill choices[RECIPE_COUNT][2] = {
        [RECIPE_EXACT] = {{FILL_INTEGERS, .scale = ldexp(1, MIN(narrower->precision, 24))}},
        [RECIPE_RANDOM] = {{FILL_UNIFORM, .scale = 1}},
        [RECIPE_SPECIAL] = {{FILL_UNIFORM, .scale = 1,
                             .specials = 5 + tensor_element_count(&problem->operands[X]) / 16}},
        [RECIPE_WIDE] = {{FILL_UNIFORM, .scale = largest},
                         {FILL_UNIFORM, .scale = 256 * smallest_normal}},
        [RECIPE_SUBNORMAL] = {{FILL_UNIFORM, .scale = smallest_normal},
                              {FILL_UNIFORM, .scale = x->smallest_normal}},
        [RECIPE_OFFSET] = {{FILL_UNIFORM, .scale = 16, .mean = 1024}},
        [RECIPE_TIES] = {{FILL_TIES, .narrower = narrower}},
        [RECIPE_EXTREME] = {{FILL_PATTERNS}},
    };
    if (variant >= 2 || choices[recipe][variant].kind == FILL_POISON) {
        return false;
    }
    fills[X] = choices[recipe][variant];
    return true;
}

static void evaluate(const assay_problem *problem, const DataFacts *facts, Tile tile,
                     const Expected *expected) {
    (void)facts;
    const assay_tensor *x = &problem->operands[X];
    assay_tensor permuted = *x;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        permuted.shape[axis] = x->shape[problem->keys[KEY_PERMUTATION].integers[axis]];
        permuted.strides[axis] = x->strides[problem->keys[KEY_PERMUTATION].integers[axis]];
    }
    matrix_read(matrix_block(tensor_matrix(&permuted, tile.matrix), tile.row, tile.rows,
                             tile.column, tile.columns),
                expected->value, tile.columns);
    double smallest_normal = fmax(dtype_of(x->dtype)->smallest_normal,
                                  dtype_of(problem->operands[Y].dtype)->smallest_normal);
    for (int64_t i = 0; i < tile.rows * tile.columns; i++) {
        double magnitude = fabs(expected->value[i]);
        expected->scales[0][i] = magnitude;
        expected->scales[1][i] = magnitude < smallest_normal ? magnitude : 0;
    }
}

/* A backend that flushes may turn a subnormal into zero, and one that declares narrower operands
 * rounds twice. */
static Allowance allow(const assay_problem *problem, const DataFacts *facts,
                       const assay_arithmetic *arithmetic) {
    (void)problem;
    (void)facts;
    const Dtype *operands = dtype_of(arithmetic->operands);
    return (Allowance){
        .exact = operands == NULL && !arithmetic->flushes_subnormals,
        .signed_zeros = !arithmetic->flushes_subnormals,
        .weights = {operands != NULL ? dtype_unit_roundoff(operands) : 0,
                    arithmetic->flushes_subnormals ? 1 : 0},
        .floor = operands != NULL ? dtype_smallest_subnormal(operands) : 0,
    };
}

const Op copy_op = {
    .name = "copy",
    .formula = "y = transpose(x, axes), cast to y's dtype",
    .notes =
        "Casts round to nearest even, once, and overflow to infinity. Zeros keep their sign. "
        "A NaN stays a NaN, with any payload. `axes` is numpy.transpose's; ggml_permute takes "
        "the inverse, with axes counted from the fastest, so the two agree on swaps and differ "
        "on rotations.",
    .keys = keys,
    .key_count = KEY_COUNT,
    .operands = {{"x", "[shape]"}, {"y", "[shape, permuted]"}},
    .operand_count = 2,
    .memory_bound = true,
    .shape = shape,
    .cost = cost,
    .data = data,
    .evaluate = evaluate,
    .allow = allow,
};

/* Small integer helpers, and facts about a problem that every backend asks for. */
#pragma once

#include "backends/backend.h"

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

static inline int64_t least(int64_t left, int64_t right) {
    return left < right ? left : right;
}

static inline int64_t most(int64_t left, int64_t right) {
    return left > right ? left : right;
}

static inline int64_t divide_up(int64_t size, int64_t part) {
    return (size + part - 1) / part;
}

static inline int64_t round_up(int64_t size, int64_t multiple) {
    return divide_up(size, multiple) * multiple;
}

static inline int64_t product_of_sizes(const int64_t *sizes, int32_t count) {
    int64_t product = 1;
    for (int32_t i = 0; i < count; i++) {
        product *= sizes[i];
    }
    return product;
}

static inline const assay_tensor *output_of(const assay_problem *problem) {
    return &problem->operands[problem->operand_count - 1];
}

static inline int64_t element_count(const assay_tensor *tensor) {
    return product_of_sizes(tensor->shape, tensor->rank);
}

/* How many operands have this type. */
static inline int32_t count_of_type(const assay_problem *problem, assay_dtype dtype) {
    int32_t count = 0;
    for (int32_t i = 0; i < problem->operand_count; i++) {
        count += problem->operands[i].dtype == dtype;
    }
    return count;
}

static inline bool is_all_of_type(const assay_problem *problem, assay_dtype dtype) {
    return count_of_type(problem, dtype) == problem->operand_count;
}

/* The simplest loop nest over tensors of one shape: axes of size one are dropped, axes that
 * continue each other are joined, and axis 0 is the output's fastest. */
#pragma once

#include "backends/common/gemm.h"

enum { WALK_OPERANDS = 3 };

typedef struct {
    int32_t rank; /* at least 2 */
    int32_t operand_count;
    int64_t shape[ASSAY_MAX_RANK];
    int64_t strides[WALK_OPERANDS][ASSAY_MAX_RANK];
} Walk;

/* Over all of a problem's operands. The input is permuted if the op has `axes`. If the first
 * operand is fastest along another axis than the output, that is axis 1. */
Walk walk_of(const assay_problem *problem);

/* Axes 1 and 0, as rows and columns. */
static inline Grid walk_grid(const Walk *walk, int32_t operand) {
    return (Grid){walk->shape[1], walk->shape[0], walk->strides[operand][1],
                  walk->strides[operand][0]};
}

/* How many grids the other axes make; none if the tensors are empty. */
int64_t walk_grid_count(const Walk *walk);

/* Elements from an operand's first to the start of a grid. */
int64_t walk_offset(const Walk *walk, int32_t operand, int64_t index);

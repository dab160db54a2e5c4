/* A matmul problem as a batch of matrices. */
#pragma once

#include "backends/common/basics.h"

/* Strides are in elements. */
typedef struct {
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} Grid;

enum { GEMM_A, GEMM_B, GEMM_C, GEMM_OPERANDS };

typedef struct {
    Grid grids[GEMM_OPERANDS];
    int64_t m, n, k;
    int64_t batch;
    double alpha, beta;
} Gemm;

static inline Grid grid_transposed(Grid grid) {
    return (Grid){grid.columns, grid.rows, grid.column_stride, grid.row_stride};
}

/* The last two axes. */
Grid grid_of(const assay_tensor *tensor);

Gemm gemm_of(const assay_problem *problem);

/* Elements from an operand's first to the matrix that member `index` of the batch uses. */
int64_t gemm_offset(const assay_problem *problem, int32_t operand, int64_t index);

/* How many members, in each aligned run of that many, lie evenly spaced in every operand. */
int64_t gemm_even_run(const assay_problem *problem, int64_t strides[GEMM_OPERANDS]);

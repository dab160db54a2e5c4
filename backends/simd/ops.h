/* The entry point of each op, in one build. */
#pragma once

#include "backends/simd/kernels.h"
#include "backends/simd/vector.h"

/* Ends with an empty row. */
extern const Kernel kernels[] PER_BUILD(kernels);

void run_matmul(const assay_problem *problem, int32_t threads) PER_BUILD(run_matmul);
void run_copy(const assay_problem *problem, int32_t threads) PER_BUILD(run_copy);

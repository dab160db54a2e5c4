#include "backends/simd/ops.h"

const Kernel kernels[] = {
    {"matmul", run_matmul},
    {"copy", run_copy},
    {0},
};

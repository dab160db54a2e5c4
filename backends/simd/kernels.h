/* What each build of the kernels offers. There is one for each instruction set and working type. */
#pragma once

#include "backends/backend.h"

typedef struct {
    const char *op;
    void (*run)(const assay_problem *problem, int32_t threads);
} Kernel;

/* At least `size` bytes, aligned for any vector, that are the calling thread's until it asks again.
 * Ends the process if there is no memory. */
void *scratch_memory(size_t size);

/* Runs task(0) to task(count - 1), in any order, on up to `threads` threads. */
void run_tasks(int64_t count, int32_t threads, void (*task)(const void *job, int64_t index),
               const void *job);

/* Anything that a run can take its cases from: the same index always gives the same case. */
#pragma once

#include "harness/ops/op.h"

typedef struct {
    int64_t count;
    void (*get)(const void *context, int64_t index, Case *item);
    const void *context;
} CaseSource;

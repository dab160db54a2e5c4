/* Checks one case on one backend: the sequence of calls, and the verdict that follows from them. */
#pragma once

#include "harness/judge/verdict.h"
#include "harness/runner/subject.h"
#include "harness/workers/worker.h"

/* Sees the trial of a failure and the output that it gave, which is NULL after a crash. */
typedef void FailureWitness(void *context, const Instance *instance, const Trial *trial,
                            const assay_tensor *output, Verdict *verdict);

typedef struct {
    double timeout; /* seconds for each call, or 0 to derive it from the case's work */
    FailureWitness *witness;
    void *witness_context;
} CheckOptions;

/* False if the run was interrupted, and then there is no verdict. */
bool check_case(Worker *worker, Subject *subject, const CheckOptions *options, Verdict *verdict);

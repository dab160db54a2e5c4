/* Times a batch of calls of the prepared problem. */
#pragma once

#include "harness/workers/process/module.h"

/* `problem` has its addresses, and `request` is still the one that prepared it. */
void timing_sample(const Module *module, const assay_problem *problem, void *plan,
                   const Request *request, Reply *reply);

/* The rule for how a backend may declare that it computes. */
#pragma once

#include "harness/judge/verdict.h"
#include "harness/ops/op.h"

/* What a backend is taken to do unless it says otherwise. */
assay_arithmetic arithmetic_default(const assay_problem *problem);

/* Fails the verdict if its arithmetic is weaker than the case's types, and than `compute`, which
 * may be NULL. */
bool arithmetic_check(const assay_problem *problem, const Dtype *compute, Verdict *verdict);

/* "f32", or "f32, tf32 operands, truncating". The caller frees it. */
char *arithmetic_describe(const assay_arithmetic *arithmetic);

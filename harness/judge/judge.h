/* Decides whether an output is right, and says how it is wrong. Each function is false once it has
 * failed the verdict, whose declared arithmetic sets the limits. */
#pragma once

#include "harness/judge/trial.h"
#include "harness/judge/verdict.h"

/* `output` has the layout of the trial's own, at another address. */
bool judge_output(Trial *trial, const assay_tensor *output, Verdict *verdict);

/* Checks the case's `expect`, if it has one, against the true values. An output that passed then
 * agrees with it too. */
bool judge_expectation(Trial *trial, const assay_tensor *output, Verdict *verdict);

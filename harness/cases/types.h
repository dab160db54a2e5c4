/* Gives each operand of a case its dtype, and checks that the op takes them. */
#pragma once

#include "harness/ops/op.h"

/* Begins the problem's operands. The case's dtype becomes its first operand's, however the file
 * spelt it. */
bool case_resolve_types(Case *item, GError **error);

/* Whether an op has cases of this dtype. */
bool op_takes_dtype(const Op *op, const Dtype *dtype);

/* Turns the values of a case's keys into its problem, and leaves the values in canonical form. */
#pragma once

#include "harness/ops/op.h"

/* No operand may span more bytes than this. */
#define MAX_SPAN 0x1p42

/* May be called again after values are changed or unset. */
bool case_resolve(Case *item, GError **error);

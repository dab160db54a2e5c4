/* Compares the declared arithmetic in two records, such as "f32" and "f32, tf32 operands". */
#pragma once

#include <stdbool.h>

/* `stored` names the type of every operand, or is NULL if they differ. */
bool arithmetic_is_weaker(const char *after, const char *before, const char *stored);

/* The library that a bare loop calls. Each function stops the program if it fails. */
#pragma once

#include <stddef.h>

/* About how many multiply-adds it does in a millisecond, and could do in the time of an empty call.
 */
extern const double bare_rate, bare_overhead;

/* Where the library will find these values. */
float *bare_place(float *values, size_t count);

void bare_multiply(int size, const float *a, const float *b, float *c);
void bare_wait(void);

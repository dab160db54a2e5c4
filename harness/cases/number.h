/* Numbers and ranges as they are written in case files and on the command line. */
#pragma once

#include "harness/base/error.h"

#include <stdint.h>

/* first, then each next one by adding `step` or, if geometric, multiplying by it. */
typedef struct {
    int64_t first;
    int64_t step;
    int64_t count;
    bool geometric;
} Range;

/* "12", "-3", "1_000", "1e6", "64.0", "2^31", "2^31+5". */
bool number_parse_integer(const char *text, int64_t *integer, GError **error);

/* Decimal or hexadecimal; also nan and inf, with or without YAML's dot. */
bool number_parse_real(const char *text, double *real, GError **error);

/* An integer, "A..B", "A..B+STEP" or "A..B*FACTOR". */
bool number_parse_range(const char *text, Range *range, GError **error);

int64_t range_at(const Range *range, int64_t index);
bool range_contains(const Range *range, int64_t value);

/* Restates recorded BLAS calls as a case file. */
#pragma once

#include "harness/base/error.h"
#include "harness/recorder/table.h"

typedef struct {
    char *text; /* the caller frees it */
    int64_t calls, cases;
    int64_t left_out; /* calls that are invalid, or that no case can say */
} Recording;

/* The cases with the most work come first. */
Recording recording_of(const CallTable *table);

/* Random valid cases, drawn from the op table with a taste for edges. */
#pragma once

#include "harness/cases/source.h"

typedef struct {
    uint64_t seed;
    GPtrArray *ops;    /* Op; all if empty */
    GPtrArray *dtypes; /* Dtype; all if empty */
} Drawing;

/* Whether any of its ops takes any of its dtypes. */
bool drawing_is_possible(const Drawing *drawing);

/* An endless source, which borrows the drawing. */
CaseSource drawing_source(const Drawing *drawing);

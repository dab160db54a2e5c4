/* Reads what a case file gives for one key, as the space of the values that it stands for. */
#pragma once

#include "harness/cases/document.h"
#include "harness/cases/space.h"

typedef struct {
    const Document *document;
    GHashTable *literals; /* Node to Literal; owns the literals that spaces refer to */
    GError **error;
} AxisReader;

/* NULL on an error, which names the file and line. */
Space *axis_read(const AxisReader *reader, const Key *key, int32_t slot, const Node *node);

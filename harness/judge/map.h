/* A small picture of where an output is wrong, with all its matrices laid over each other. */
#pragma once

#include "harness/tensors/layout.h"

enum { MAP_ROWS = 16, MAP_COLUMNS = 64 };

typedef struct {
    int64_t rows, columns;
    int64_t cell_rows,
        cell_columns;         /* powers of two, so that cells line up with a kernel's tiles */
    uint64_t wrong[MAP_ROWS]; /* a bit for each cell */
} ErrorMap;

ErrorMap map_new(const assay_tensor *output);
void map_mark(ErrorMap *map, int64_t row, int64_t column);

/* The caller frees it. */
char *map_draw(const ErrorMap *map);

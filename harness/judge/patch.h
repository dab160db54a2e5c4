/* Cuts an output into patches, the units in which its true values are computed and compared. */
#pragma once

#include "harness/ops/op.h"

/* The same tile of some consecutive matrices: a few thousand elements in all, or a row. */
typedef struct {
    Tile tile;
    int64_t matrices;
    double *computed; /* its Expected, if that was kept */
} Patch;

/* Each returns an array of Patch, which frees what its patches keep. */
GArray *patches_covering(const assay_problem *problem);

/* Bands of rows and of columns, at both edges and at random between them. */
GArray *patches_sampling(const assay_tensor *output, uint64_t key);

/* Keeps the first and the last, and about this share of the others. */
void patches_thin(GArray *patches, double share, uint64_t key);

/* Whole rows, counted through all the matrices. */
GArray *patches_of_rows(const assay_tensor *output, const int64_t *rows, int64_t count);

static inline int64_t patch_elements(const Patch *patch) {
    return patch->matrices * patch->tile.rows * patch->tile.columns;
}

/* A block that holds the patch's Expected, saturated as the output is. The caller frees it. */
double *patch_evaluate(const Patch *patch, const Op *op, const assay_problem *problem,
                       const DataFacts *facts);

/* Rounds a patch's values, row by row as in Expected, into their places in an output. */
void patch_store(const Patch *patch, const double *values, const assay_tensor *output);

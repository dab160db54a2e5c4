/* Splits cases into parts with equal work. A case's part depends on the set of cases, and not on
 * their order. */
#pragma once

#include "harness/cases/selection.h"

typedef struct {
    double work;
    uint64_t hash;  /* of its id */
    uint32_t index; /* in the suite */
} CaseLoad;

/* Replaces `indices` with the shard's, in the suite's order. Reorders `loads`. */
void shard_pick(GArray *loads, Shard shard, GArray *indices);

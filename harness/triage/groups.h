/* Sorts a run's failures into groups that seem to have one cause each.
 *
 * Failures start out grouped by backend, op, reason and the operand that it names. A group that no
 * short rule separates from the passing cases is split if two rules do, and groups that one rule
 * covers are joined. */
#pragma once

#include "harness/runner/lanes.h"
#include "reports/record.h"

typedef struct {
    int64_t index; /* in the source */
    uint64_t seed;
    Reason reason;
    double work;
    json_t *record; /* kept for the first few thousand, else NULL */
} Failure;

typedef struct {
    int32_t backend;
    GArray *failures; /* Failure, borrowing the ledger's records */
    Failure example;  /* the smallest that has its record */
    uint64_t reasons; /* bits */
    char *common;
} Group;

/* Remembers the failures, and a sample of the passes. */
typedef struct Ledger Ledger;

Ledger *ledger_new(CaseSource source);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

void ledger_add(Ledger *ledger, const Origin *origin, const Verdict *verdict, json_t *record);

/* Group, by backend and then largest first. The caller frees the array. */
GPtrArray *ledger_groups(const Ledger *ledger);

/* Takes every case of a source through every backend, on several threads.
 *
 * Small cases run side by side, each lane with its own workers. A large case, or one with several
 * callers, has the machine to itself, so that its speed means something. */
#pragma once

#include "harness/cases/source.h"
#include "harness/runner/check.h"
#include "harness/workers/roster.h"
#include "reports/record.h"

/* Where a result comes from. */
typedef struct {
    int64_t index; /* in the source */
    uint64_t seed;
    int32_t backend; /* in the roster */
    const Subject *subject;
    json_t *figures; /* more fields for its record, or NULL */
} Origin;

typedef struct {
    CaseSource source;
    Roster *roster;
    uint64_t seed; /* each pass over the source adds one */
    int64_t passes;
    double duration;       /* seconds after which no case is started, or 0 */
    bool whole_first_pass; /* even if that takes longer */
    int32_t jobs;
    CheckOptions check;

    void *context;
    /* May settle a verdict without running the case, and then returns true. From any thread. */
    bool (*preempt)(void *context, const Origin *origin, Verdict *verdict);
    /* Takes a verdict, one thread at a time. Returning false stops the run. */
    bool (*deliver)(void *context, const Origin *origin, Verdict *verdict);
} LanePlan;

/* Every worker has stopped when it returns. */
void lanes_run(const LanePlan *plan);

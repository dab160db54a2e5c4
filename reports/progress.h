/* Shows that a run is moving: a bar on a terminal, and a plain line now and then in a log. */
#pragma once

#include "reports/tally.h"

typedef struct {
    double expected; /* results, or 0 if the run goes by time */
    double duration;
    int64_t started, shown; /* microseconds */
} Progress;

Progress progress_start(const json_t *run);
void progress_show(Progress *progress, const Tally *tally);

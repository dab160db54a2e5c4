/* Reports a history: a result for each series, with its trend and its steps. */
#pragma once

#include "reports/reporter.h"

typedef struct {
    const char *database;
    const char *command;
    const char *host; /* or NULL for all */
    char **globs;     /* on cases; or NULL for all */
    double threshold; /* percent, or 0 for the defaults */
    bool checking;  /* judge each series, and report only those with a run among the recent ones */
    int64_t recent; /* labels, on each host */
} TrendQuery;

bool history_report(const TrendQuery *query, Reporter *reporter, GError **error);

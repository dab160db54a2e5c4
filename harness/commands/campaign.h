/* What `run` and `fuzz` share: open the backends, check every case, look into the failures, and
 * report. */
#pragma once

#include "harness/commands/options.h"
#include "reports/record.h"

/* `details` go into the run's record. Returns the exit status. */
int campaign_run(const Options *options, CaseSource source, bool endless, json_t *details,
                 GError **error);

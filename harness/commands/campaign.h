/* What `run`, `bench` and `fuzz` share: open the backends, check every case, look into the
 * failures, and report. */
#pragma once

#include "harness/commands/options.h"
#include "reports/record.h"

typedef enum { CAMPAIGN_RUN, CAMPAIGN_FUZZ, CAMPAIGN_BENCH } CampaignKind;

/* `details` go into the run's record. Returns the exit status. */
int campaign_run(const Options *options, CampaignKind kind, CaseSource source, json_t *details,
                 GError **error);

/* On the cases that the options select, from the shipped suite `fallback` if they name none. */
int campaign_run_suite(const Options *options, CampaignKind kind, const char *fallback,
                       GError **error);

/* What has changed between stored runs, in verdicts and in speed. */
#pragma once

#include "reports/reporter.h"

/* Reports the last file's records, each result with its change, and then the results that vanished.
 * `threshold` is in percent. */
bool comparison_report(char **paths, double threshold, bool strict, Reporter *reporter,
                       GError **error);

/* Where records go: to the console, and to each file that `-o` names. */
#pragma once

#include "reports/digest.h"

typedef struct Reporter Reporter;

/* Fails on a name that says no known format. `paths` may be NULL. Nothing is touched. */
bool reporter_check_paths(char **paths, GError **error);

/* No file is emptied unless all can be opened. `live` shows progress. */
Reporter *reporter_open(char **paths, bool live, GError **error);
bool reporter_add(Reporter *reporter, json_t *record, GError **error);
const Tally *reporter_tally(const Reporter *reporter);

/* Prints the ending and completes the files. Returns the exit status. */
int reporter_finish(Reporter *reporter, GError **error);

void reporter_free(Reporter *reporter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reporter, reporter_free)

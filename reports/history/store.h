/* Adds runs to a history. */
#pragma once

#include "harness/base/error.h"

/* All of the files' runs or none, and each only once. `label` and `host` may be NULL. */
bool history_store(const char *database, char **paths, const char *label, const char *host,
                   GError **error);

/* The backend instances of a run, opened and ready, and those that could not be. */
#pragma once

#include "harness/workers/worker.h"

typedef struct {
    GPtrArray *instances;   /* Instance */
    GPtrArray *workers;     /* a running Worker for each */
    GPtrArray *unavailable; /* Instance, with the reason in its hello */
} Roster;

/* Opens each `-b` value in the NULL-terminated `specs`, or every backend if that is NULL. An
 * instance that matches several devices becomes one for each. Bad settings are an error. */
bool roster_open(Roster *roster, char **specs, GError **error);

/* Fails if a backend that was asked for is unavailable, or if none is available. */
bool roster_require(const Roster *roster, GError **error);

void roster_clear(Roster *roster);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Roster, roster_clear)

/* How fast a device can multiply and add, and move data, at best. */
#pragma once

#include "harness/workers/worker.h"

/* Remembers what has been measured. */
GHashTable *ceilings_new(void);

/* These are 0 if the device cannot say. The worker must be the only one that is awake. */

/* Flops a second, in f64 if `wide` and else in f32. */
double ceiling_of_arithmetic(GHashTable *ceilings, Worker *worker, bool wide);

/* Bytes a second for a working set of this size, which is infinite if nothing is in cache. */
double ceiling_of_bandwidth(GHashTable *ceilings, Worker *worker, double bytes);

/* The seconds that a fixed piece of work takes on this thread just now. */
double calibration_seconds(void);

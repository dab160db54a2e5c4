/* The worker's view of the arena, with guard pages around each slot, and its report of a crash. */
#pragma once

#include "harness/workers/protocol.h"

/* Maps the slots, unless they are mapped so already. */
bool guard_map(const ArenaLayout *layout, assay_message *message);

char *guard_slot(int32_t slot);
void guard_populate(int32_t slot, size_t start, size_t size);

/* From now on a fatal signal sends a last Reply, naming the slot whose guard was touched. */
void guard_catch_signals(void);

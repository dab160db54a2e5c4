/* The memory that the runner shares with one worker. The worker uses only `arena_populate`. */
#pragma once

#include "harness/workers/protocol.h"

/* How many bytes of a slot have been mapped in, from its start and from its end. */
typedef struct {
    size_t reach[2];
} Populated;

typedef struct {
    int descriptor;
    ArenaLayout layout;
    char *bytes;
    size_t size;
    Populated populated[MAX_SLOTS];
} Arena;

bool arena_init(Arena *arena, GError **error);
void arena_clear(Arena *arena);

/* Makes each slot at least as large as asked. Their contents are then undefined. */
bool arena_reserve(Arena *arena, const ArenaLayout *needed, GError **error);

/* Gives the memory back: always, or if the arena has grown large. */
void arena_empty(Arena *arena);
void arena_trim(Arena *arena);

char *arena_slot(const Arena *arena, int32_t slot);

/* Maps an operand's pages at once, which is quicker than faulting each in. */
void arena_populate(Populated *populated, char *slot, size_t slot_size, size_t start, size_t size);

/* The runner's side of the memory that it shares with one worker. */
#pragma once

#include "harness/workers/protocol.h"

typedef struct {
    int descriptor;
    ArenaLayout layout;
    char *bytes;
    size_t size;
} Arena;

bool arena_init(Arena *arena, GError **error);
void arena_clear(Arena *arena);

/* Makes each slot at least as large as asked. Their contents are then undefined. */
bool arena_reserve(Arena *arena, const ArenaLayout *needed, GError **error);

/* Gives the memory back: always, or if the arena has grown large. */
void arena_empty(Arena *arena);
void arena_trim(Arena *arena);

char *arena_slot(const Arena *arena, int32_t slot);

/* Maps many pages at once, which is quicker than faulting each in. */
void arena_populate(char *start, size_t size);

#include "harness/tensors/pool.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, MOST_SPARE = 16, ALLOWANCE = 256 << 20 };

static GMutex lock;
static Mapping spare[MOST_SPARE];

/* The smallest that is large enough, or else the largest. */
static Mapping *best_for(size_t size) {
    Mapping *best = spare;
    for (Mapping *other = spare; other < spare + MOST_SPARE; other++) {
        bool better = best->size < size ? other->size > best->size
                                        : other->size >= size && other->size < best->size;
        best = better ? other : best;
    }
    return best;
}

static void release(Mapping mapping) {
    if (mapping.size > 0) {
        munmap(mapping.bytes, mapping.size);
    }
}

Mapping pool_take(size_t size) {
    size = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    g_mutex_lock(&lock);
    Mapping *best = best_for(size);
    Mapping taken = *best;
    *best = (Mapping){0};
    g_mutex_unlock(&lock);
    if (taken.size >= size) {
        return taken;
    }
    release(taken);
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED) {
        return (Mapping){0};
    }
    madvise(bytes, size, MADV_HUGEPAGE);
    return (Mapping){bytes, size};
}

/* In place of the smallest, which is usually none. */
void pool_give_back(Mapping mapping) {
    g_mutex_lock(&lock);
    Mapping *place = best_for(0);
    Mapping displaced = *place;
    *place = mapping;
    g_mutex_unlock(&lock);
    release(displaced);
}

void pool_trim(void) {
    g_mutex_lock(&lock);
    size_t kept = 0;
    for (Mapping *mapping = spare; mapping < spare + MOST_SPARE; mapping++) {
        if (kept + mapping->size > ALLOWANCE) {
            release(*mapping);
            *mapping = (Mapping){0};
        }
        kept += mapping->size;
    }
    g_mutex_unlock(&lock);
}

/* Counter-based random numbers (SplitMix64): the same on every machine, in any order of use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint64_t counter;
} Random;

/* The `index`th number of the stream named by `key`. */
static inline uint64_t random_at(uint64_t key, uint64_t index) {
    uint64_t bits = key + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* A key for a stream that depends on some bytes. */
static inline uint64_t random_key_of(const void *bytes, size_t size) {
    uint64_t key = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++) {
        key = (key ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    }
    return random_at(key, size);
}

static inline uint64_t random_next(Random *random) {
    return random_at(random->key, random->counter++);
}

/* In [0, bound), for a positive bound. */
static inline int64_t random_below(Random *random, int64_t bound) {
    return (int64_t)(random_next(random) % (uint64_t)bound);
}

static inline bool random_one_in(Random *random, int64_t odds) {
    return random_below(random, odds) == 0;
}

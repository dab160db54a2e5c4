/* Picks the subset that `sample: N` stands for. It depends on nothing but the entry. */
#pragma once

#include "harness/cases/space.h"

/* `count` distinct members of a product, rising, chosen to cover each value of each axis and then
 * each pair of values of two axes. `count` must be below the product's size. The caller frees. */
int64_t *sample_members(const Space *product, int64_t count);

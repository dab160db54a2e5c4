/* One product on one thread, blocked for the caches. */
#pragma once

#include "backends/simd/tile.h"

/* Products with no more rows than this are bound by reading b. */
enum { SKINNY_ROWS = 16 };

typedef struct {
    View a, b, c;
    Real alpha, beta;
} Product;

/* The bytes of scratch memory that `product_multiply` uses. */
size_t product_scratch_size(void) PER_BUILD(product_scratch_size);

void product_multiply(const Product *product, void *scratch) PER_BUILD(product_multiply);

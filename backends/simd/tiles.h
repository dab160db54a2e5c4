/* The innermost loops of a product, which keep a tile of c in registers. With INTEGERS, an element
 * of a or b is four bytes along k, and their product is the sum of the bytes' products. */
#pragma once

#include "backends/simd/view.h"

enum {
    TILE_ROWS = 6,
    TILE_VECTORS = VECTOR_REGISTERS / 8,
    TILE_COLUMNS = TILE_VECTORS * LANE_COUNT,
};

/* c = alpha a b + beta c, over `depth` terms. If beta is 0, c is not read. */
typedef struct {
    int64_t rows, columns, depth;
    Rows a, b, c;
    int64_t a_step;  /* between a's columns */
    int64_t b_strip; /* from one strip of TILE_COLUMNS columns of b to the next */
    Real alpha, beta;
#ifdef INTEGERS
    bool a_is_signed;  /* and b is not, or the other way round */
    const Real *start; /* of each column's sums, in whole vectors */
#endif
} Panels;

/* Each tile is a sum of outer products. */
void multiply_by_tiles(const Panels *panels) PER_BUILD(multiply_by_tiles);

#ifndef INTEGERS
/* For one strip of b that is far away. Meanwhile, the strip `ahead` elements on is fetched. */
void multiply_strip(const Panels *panels, int64_t ahead) PER_BUILD(multiply_strip);
#endif

/* The innermost loops of a product, which keep a tile of c in registers. */
#pragma once

#include "backends/simd/view.h"

enum {
    TILE_ROWS = 6,
    TILE_VECTORS = VECTOR_REGISTERS / 8,
    TILE_COLUMNS = TILE_VECTORS * LANE_COUNT,
    DOT_ROWS = VECTOR_REGISTERS / 8,
    DOT_COLUMNS = 4,
};

/* c = alpha a b + beta c, over `depth` terms. If beta is 0, c is not read. */
typedef struct {
    int64_t rows, columns, depth;
    Rows a, b, c;
    int64_t a_step;  /* between a's columns */
    int64_t b_strip; /* from one strip of TILE_COLUMNS columns of b to the next */
    Real alpha, beta;
} Panels;

/* Each tile is a sum of outer products. */
void multiply_by_tiles(const Panels *panels) PER_BUILD(multiply_by_tiles);

/* Each element is an inner product: `b` holds b's columns as rows, and `a_step` is 1. */
void multiply_by_dots(const Panels *panels) PER_BUILD(multiply_by_dots);

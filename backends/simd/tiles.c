#include "backends/simd/tiles.h"

/* Narrower tiles have registers for more rows, and need them to keep the units busy. */
enum { TALL_ROWS = VECTOR_REGISTERS == 32 ? 8 : TILE_ROWS };

typedef struct {
    int64_t row, column;
    const Real *b;
    int64_t tail; /* the lanes of its last vector */
    /* What it fetches for each row of b: a line for each vector, from `ahead` bytes on. */
    int64_t ahead, spacing;
} Tile;

/* The ways in which a tile's loops differ. */
enum { RAGGED = 1, FETCHING = 2, SIGNED_A = 4 };

INLINE Vector load_maybe_part(const Real *source, bool part, int64_t count) {
    return part ? vector_load_part(source, count) : vector_load(source);
}

INLINE Vector multiply_add(int32_t ways, Vector sum, Real a, Vector b) {
#ifdef INTEGERS
    Vector each = vector_of(a);
    __asm__("vpdpbusd %2, %1, %0"
            : "+v"(sum)
            : "v"((ways & SIGNED_A) != 0 ? b : each), "v"((ways & SIGNED_A) != 0 ? each : b));
    return sum;
#else
    (void)ways;
    return sum + a * b;
#endif
}

INLINE void multiply_tile(const Panels *panels, const Tile *tile, int64_t rows, int64_t vectors,
                          int32_t ways) {
    const int64_t a_stride = panels->a.stride;
    const int64_t a_step = panels->a_step;
    const int64_t b_stride = panels->b.stride;
    const int64_t c_stride = panels->c.stride;
    const int64_t tail = tile->tail;
    const Real *a = row_of(panels->a, tile->row);
    const Real *b = tile->b;
    Real *c = row_of(panels->c, tile->row) + tile->column;
    Vector sums[TALL_ROWS][TILE_VECTORS];
    UNROLLED
    for (int64_t i = 0; i < rows * vectors; i++) {
#ifdef INTEGERS
        sums[i / vectors][i % vectors] =
            vector_load(panels->start + tile->column + i % vectors * LANES);
#else
        sums[i / vectors][i % vectors] = (Vector){0};
#endif
    }
    if (panels->depth > 64) {
        UNROLLED
        for (int64_t i = 0; i < rows * vectors; i += 512 / VECTOR_BITS) {
            __builtin_prefetch(c + i / vectors * c_stride + i % vectors * LANES, 1);
        }
    }
#pragma GCC unroll 2
    for (int64_t left = panels->depth; left > 0; left--, a += a_step, b += b_stride) {
        Vector row[TILE_VECTORS];
        UNROLLED
        for (int64_t j = 0; j < vectors; j++) {
            row[j] = load_maybe_part(b + j * LANES, (ways & RAGGED) != 0 && j == vectors - 1, tail);
            if ((ways & FETCHING) != 0 && j * VECTOR_BITS % 512 == 0) {
                fetch_soon(b, tile->ahead + j * tile->spacing);
            }
        }
        UNROLLED
        for (int64_t i = 0; i < rows * vectors; i++) {
            Vector *sum = &sums[i / vectors][i % vectors];
            *sum = multiply_add(ways, *sum, a[i / vectors * a_stride], row[i % vectors]);
        }
    }
    const Real alpha = panels->alpha;
    const Real beta = panels->beta;
    UNROLLED
    for (int64_t i = 0; i < rows * vectors; i++) {
        Real *target = c + i / vectors * c_stride + i % vectors * LANES;
        bool part = (ways & RAGGED) != 0 && i % vectors == vectors - 1;
        Vector value = alpha * sums[i / vectors][i % vectors];
        if (beta != 0) {
            value += beta * load_maybe_part(target, part, tail);
        }
        if (part) {
            vector_store_part(target, value, tail);
        } else {
            vector_store(target, value);
        }
    }
}

/* A function for each size of tile, in which the loops above are unrolled. */
#ifdef INTEGERS
#define MULTIPLY(rows, vectors)                                                                    \
    panels->a_is_signed ? multiply_tile(panels, tile, rows, vectors, RAGGED | SIGNED_A)            \
                        : multiply_tile(panels, tile, rows, vectors, RAGGED)
#else
#define MULTIPLY(rows, vectors)                                                                    \
    tile->tail != LANES ? multiply_tile(panels, tile, rows, vectors, RAGGED)                       \
    : (vectors) == TILE_VECTORS && tile->ahead != 0                                                \
        ? multiply_tile(panels, tile, rows, vectors, FETCHING)                                     \
        : multiply_tile(panels, tile, rows, vectors, 0)
#endif
#define DEFINE_TILE(rows, vectors)                                                                 \
    static void tile_##rows##_##vectors(const Panels *panels, const Tile *tile) {                  \
        MULTIPLY(rows, vectors);                                                                   \
    }
#define NAME_TILE(rows, vectors) [(rows)-1][(vectors)-1] = tile_##rows##_##vectors,
#define EACH_HEIGHT(F, width)                                                                      \
    F(1, width) F(2, width) F(3, width) F(4, width) F(5, width) F(6, width)
#define EACH_TALL_HEIGHT(F, width) EACH_HEIGHT(F, width) F(7, width) F(8, width)
#if VECTOR_REGISTERS == 32
#define EACH_TILE(F)                                                                               \
    EACH_TALL_HEIGHT(F, 1) EACH_TALL_HEIGHT(F, 2) EACH_TALL_HEIGHT(F, 3) EACH_HEIGHT(F, 4)
#else
#define EACH_TILE(F) EACH_HEIGHT(F, 1) EACH_HEIGHT(F, 2)
#endif

EACH_TILE(DEFINE_TILE)
static void (*const tiles[TALL_ROWS][TILE_VECTORS])(const Panels *panels,
                                                    const Tile *tile) = {EACH_TILE(NAME_TILE)};

INLINE void multiply_rows(const Panels *panels, Tile tile) {
    int64_t height = panels->columns <= TILE_COLUMNS - LANES ? TALL_ROWS : TILE_ROWS;
    for (int64_t rows; tile.row < panels->rows; tile.row += rows) {
        /* The last two tiles share their rows evenly: a thin one would leave the units idle. */
        int64_t left = panels->rows - tile.row;
        rows = left > height && left < 2 * height ? (left + 1) / 2 : least(left, height);
        tile.b = panels->b.data;
        for (tile.column = 0; tile.column < panels->columns; tile.column += TILE_COLUMNS) {
            uint64_t last = (uint64_t)least(panels->columns - tile.column, TILE_COLUMNS) - 1;
            tile.tail = (int64_t)(last % LANE_COUNT) + 1;
            /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a tall tile is never wide */
            tiles[rows - 1][last / LANE_COUNT](panels, &tile);
            tile.b += panels->b_strip;
        }
        tile.ahead += TILE_VECTORS * tile.spacing;
    }
}

void multiply_by_tiles(const Panels *panels) {
    multiply_rows(panels, (Tile){0});
}

#ifndef INTEGERS
/* The tiles of a strip share out the fetching, so that memory is never idle. */
void multiply_strip(const Panels *panels, int64_t ahead) {
    multiply_rows(panels,
                  (Tile){.ahead = ahead * (int64_t)sizeof(Real),
                         .spacing = divide_up(sizeof(Vector), divide_up(panels->rows, TILE_ROWS))});
}
#endif

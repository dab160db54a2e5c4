/* The instruction multiplies unsigned bytes by signed ones. Where a and b are alike, the top bit of
 * each of a's bytes is flipped, which moves it by 128. A row of nothing but that bit, times b, is
 * the error which that makes in each column, and the sums start from its opposite. */
#include "backends/simd/bytes.h"

#include "backends/simd/kernels.h"
#include "backends/simd/tiles.h"

enum { QUAD = 4, DEPTH = 2048, HEIGHT = 1536, BLOCK_BYTES = 512 << 10 };

#define TOP_BITS ((Real)0x80808080U)

/* Up to `count` bytes, and zeros. */
INLINE Vector load_bytes(const char *source, int64_t count) {
    return (Vector)_mm512_maskz_loadu_epi8(
        _bzhi_u64(UINT64_MAX, (unsigned)least(most(count, 0), 64)), source);
}

/* Four rows that run along memory become the quads of up to 64 columns. */
INLINE void interleave(const char *source, int64_t stride, int64_t rows, int64_t columns,
                       Real *quads) {
    const Lanes order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    __m512i lines[QUAD];
    UNROLLED
    for (int64_t l = 0; l < QUAD; l++) {
        lines[l] = _mm512_permutexvar_epi32(
            (__m512i)order,
            (__m512i)load_bytes(source + least(l, rows - 1) * stride, l < rows ? columns : 0));
    }
    UNROLLED
    for (int64_t half = 0; half < 2; half++) {
        __m512i pairs[2];
        UNROLLED
        for (int64_t l = 0; l < 2; l++) {
            pairs[l] = half == 0 ? _mm512_unpacklo_epi8(lines[2 * l], lines[2 * l + 1])
                                 : _mm512_unpackhi_epi8(lines[2 * l], lines[2 * l + 1]);
        }
        vector_store(quads + 2 * half * LANES, (Vector)_mm512_unpacklo_epi16(pairs[0], pairs[1]));
        vector_store(quads + (2 * half + 1) * LANES,
                     (Vector)_mm512_unpackhi_epi16(pairs[0], pairs[1]));
    }
}

/* Into strips of TILE_COLUMNS, each with a row for every four of `source`'s. */
static void pack_strips(const View *source, Real *packed) {
    const Grid grid = source->grid;
    const char *first = view_address(source);
    int64_t quads = divide_up(grid.rows, QUAD);
    for (int64_t row = 0; grid.column_stride == 1 && row < grid.rows; row += QUAD) {
        for (int64_t column = 0; column < grid.columns; column += TILE_COLUMNS) {
            interleave(first + row * grid.row_stride + column, grid.row_stride, grid.rows - row,
                       grid.columns - column, packed + column * quads + row / QUAD * TILE_COLUMNS);
        }
    }
    for (int64_t column = 0; grid.column_stride != 1 && column < grid.columns; column += LANES) {
        Real *strip = packed + column / TILE_COLUMNS * TILE_COLUMNS * quads + column % TILE_COLUMNS;
        for (int64_t quad = 0; quad < quads; quad += LANES) {
            Vector square[LANE_COUNT];
            UNROLLED
            for (int64_t j = 0; j < LANES; j++) {
                square[j] = load_bytes(
                    first + least(column + j, grid.columns - 1) * grid.column_stride + QUAD * quad,
                    grid.rows - QUAD * quad);
            }
            vectors_transpose(square);
            UNROLLED
            for (int64_t l = 0; l < LANES; l++) {
                if (quad + l < quads) {
                    vector_store(strip + (quad + l) * TILE_COLUMNS, square[l]);
                }
            }
        }
    }
}

/* Into rows of quads. One whose columns run along memory goes by way of a strip. */
static void pack_rows(const View *a, Real flip, Rows packed, Real *strip) {
    int64_t quads = divide_up(a->grid.columns, QUAD);
    for (int64_t row = 0; row < a->grid.rows; row += TILE_COLUMNS) {
        View band = view_block(*a, row, TILE_COLUMNS, 0, INT64_MAX);
        if (a->grid.column_stride != 1) {
            View turned = view_transposed(band);
            pack_strips(&turned, strip);
        }
        for (int64_t i = 0; i < band.grid.rows; i++) {
            Real *target = row_of(packed, row + i);
            const char *source = view_address(&band) + i * a->grid.row_stride;
            for (int64_t quad = 0; a->grid.column_stride == 1 && quad < quads; quad += LANES) {
                vector_store(target + quad,
                             load_bytes(source + QUAD * quad, a->grid.columns - QUAD * quad) ^
                                 flip);
            }
            for (int64_t quad = 0; a->grid.column_stride != 1 && quad < quads; quad++) {
                target[quad] = strip[quad * TILE_COLUMNS + i] ^ flip;
            }
        }
    }
}

typedef struct {
    Real b[BLOCK_BYTES / QUAD];
    Real a[HEIGHT * (DEPTH / QUAD + LINE)];
    Real start[BLOCK_BYTES / QUAD];
} Scratch;

static void multiply_block(const View *b, bool flipped, Panels panels, Scratch *scratch) {
    pack_strips(b, scratch->b);
    panels.columns = b->grid.columns;
    memset(scratch->start, 0, (size_t)round_up(panels.columns, LANES) * sizeof(Real));
    if (flipped) {
        Panels errors = panels;
        errors.rows = 1;
        errors.a = (Rows){&(Real){TOP_BITS}, 0};
        errors.a_step = errors.beta = 0;
        errors.alpha = -1;
        errors.c = (Rows){scratch->start, 0};
        multiply_by_tiles(&errors);
    }
    multiply_by_tiles(&panels);
}

void bytes_multiply(const View *a, const View *b, const View *c, int32_t alpha) {
    Scratch *scratch = scratch_memory(sizeof *scratch);
    bool flipped = a->dtype == b->dtype;
    int64_t depth = even_part(a->grid.columns, DEPTH, QUAD);
    /* A few rows would not repay a block that has left the nearest cache. */
    int64_t room = a->grid.rows <= 2 * (int64_t)TILE_ROWS ? BLOCK_BYTES / 4 : BLOCK_BYTES;
    int64_t width = room / round_up(depth, QUAD) / TILE_COLUMNS * TILE_COLUMNS;
    for (int64_t row = 0; row < c->grid.rows; row += HEIGHT) {
        for (int64_t start = 0; start < a->grid.columns; start += depth) {
            View part = view_block(*a, row, HEIGHT, start, depth);
            int64_t quads = divide_up(part.grid.columns, QUAD);
            Panels panels = {part.grid.rows,
                             .depth = quads,
                             .a = {scratch->a, odd_lines(quads)},
                             .b = {scratch->b, TILE_COLUMNS},
                             .a_step = 1,
                             .b_strip = quads * TILE_COLUMNS,
                             .alpha = alpha,
                             .beta = start > 0,
                             .a_is_signed = b->dtype == ASSAY_U8,
                             .start = scratch->start};
            pack_rows(&part, flipped ? TOP_BITS : 0, panels.a, scratch->b);
            for (int64_t column = 0; column < c->grid.columns; column += width) {
                View b_part = view_block(*b, start, depth, column, width);
                View c_part = view_block(*c, row, HEIGHT, column, width);
                panels.c = view_rows(&c_part);
                multiply_block(&b_part, flipped, panels, scratch);
            }
        }
    }
}

/* Goto's scheme: a block of b is packed to stay in the L2 cache, and rows of a stream past it.
 * Operands that are small, or read only once, are used where they lie. */
#include "backends/simd/product.h"

#include <stdlib.h>

enum {
    DEPTH = 2048 / sizeof(Real),
    WIDTH = VECTOR_BITS == 512 ? 256 : 96, /* of b's block: 512 or 192 KiB */
    HEIGHT = 1536,                         /* of the part of a, or of c, held in scratch memory */
    LINE = 64 / sizeof(Real), /* added to strides, so that rows spread over cache sets */
    STAGED_WIDTH = 1024,
    UNPACKED_BYTES = 40 << 10,
    PACKED_ROWS = 16,
    STREAMED_ROWS = 8, /* of b at once; the processor follows only so many streams */
    DOT_DEPTH = 16384 / sizeof(Real),
    DOT_MOST_ROWS = 12,
};

typedef struct {
    Real b[DEPTH * WIDTH];
    Real a[HEIGHT * (DEPTH + LINE)];
    Real c[HEIGHT * (STAGED_WIDTH + LINE)];
} Scratch;

_Static_assert(SKINNY_ROWS *(DOT_DEPTH + LINE) <= HEIGHT * (DEPTH + LINE), "a fits");
_Static_assert(DOT_COLUMNS *(DOT_DEPTH + LINE) <= DEPTH * WIDTH, "b fits");

size_t product_scratch_size(void) {
    return sizeof(Scratch);
}

/* The largest size up to `limit` that cuts `size` into equal parts, as a multiple of `unit`. */
static int64_t even_part(int64_t size, int64_t limit, int64_t unit) {
    return size <= limit ? size : round_up(divide_up(size, divide_up(size, limit)), unit);
}

static Rows spare_rows(Real *memory, const View *view) {
    return (Rows){memory, round_up(view->grid.columns, 2 * (int64_t)LINE) + LINE};
}

/* Into strips of TILE_COLUMNS, in the order in which b lies in memory. */
static void pack(const View *b, Real *packed) {
    int64_t band = llabs(b->grid.column_stride) <= llabs(b->grid.row_stride) ? PACKED_ROWS : DEPTH;
    for (int64_t row = 0; row < b->grid.rows; row += band) {
        for (int64_t column = 0; column < b->grid.columns; column += TILE_COLUMNS) {
            View part = view_block(*b, row, band, column, TILE_COLUMNS);
            view_load(&part,
                      (Rows){packed + column * b->grid.rows + row * TILE_COLUMNS, TILE_COLUMNS});
        }
    }
}

static void multiply_unpacked(const Product *product, Panels panels) {
    panels.a = view_rows(&product->a);
    panels.a_step = product->a.grid.column_stride;
    panels.b = view_rows(&product->b);
    panels.b_strip = TILE_COLUMNS;
    multiply_by_tiles(&panels);
}

/* A few rows of b at a time, from end to end, while c stays in cache. */
static void multiply_streaming(const Product *product, Panels panels, Scratch *scratch) {
    Real *c = panels.c.data;
    int64_t k = panels.depth;
    int64_t n = panels.columns;
    bool in_place = view_is_rows(&product->b);
    int64_t width = in_place && panels.rows <= TILE_ROWS ? n : in_place ? TILE_COLUMNS : WIDTH;
    panels.b_strip = TILE_COLUMNS;
    for (int64_t start = 0; start < k; start += STREAMED_ROWS) {
        panels.beta = start == 0 ? product->beta : 1;
        View a = view_block(product->a, 0, panels.rows, start, STREAMED_ROWS);
        panels.a = view_read(&a, (Rows){scratch->a, STREAMED_ROWS});
        panels.depth = a.grid.columns;
        for (int64_t column = 0; column < n; column += width) {
            View b = view_block(product->b, start, STREAMED_ROWS, column, width);
            panels.b = view_read(&b, (Rows){scratch->b, WIDTH});
            panels.c.data = c + column;
            panels.columns = b.grid.columns;
            multiply_by_tiles(&panels);
        }
    }
}

static void multiply_dotting(const Product *product, Panels panels, Scratch *scratch) {
    Real *c = panels.c.data;
    int64_t k = panels.depth;
    int64_t n = panels.columns;
    int64_t depth = even_part(k, DOT_DEPTH, LINE);
    View columns = view_transposed(product->b);
    int64_t width = view_is_rows(&columns) ? n : DOT_COLUMNS;
    for (int64_t start = 0; start < k; start += depth) {
        panels.beta = start == 0 ? product->beta : 1;
        View a = view_block(product->a, 0, panels.rows, start, depth);
        panels.a = view_read(&a, spare_rows(scratch->a, &a));
        panels.depth = a.grid.columns;
        for (int64_t column = 0; column < n; column += width) {
            View b = view_block(columns, column, width, start, depth);
            panels.b = view_read(&b, spare_rows(scratch->b, &b));
            panels.c.data = c + column;
            panels.columns = b.grid.rows;
            multiply_by_dots(&panels);
        }
    }
}

static void multiply_packing(const Product *product, Panels panels, Scratch *scratch) {
    Real *c = panels.c.data;
    int64_t k = panels.depth;
    int64_t n = panels.columns;
    int64_t depth = even_part(k, DEPTH, LINE);
    int64_t width = DEPTH / depth * WIDTH;
    for (int64_t start = 0; start < k; start += depth) {
        panels.beta = start == 0 ? product->beta : 1;
        View a = view_block(product->a, 0, panels.rows, start, depth);
        panels.a = view_read(&a, spare_rows(scratch->a, &a));
        panels.depth = a.grid.columns;
        panels.b = (Rows){scratch->b, TILE_COLUMNS};
        panels.b_strip = panels.depth * TILE_COLUMNS;
        for (int64_t column = 0; column < n; column += width) {
            View b = view_block(product->b, start, depth, column, width);
            pack(&b, scratch->b);
            panels.c.data = c + column;
            panels.columns = b.grid.columns;
            multiply_by_tiles(&panels);
        }
    }
}

/* For up to HEIGHT rows, into `c` in place of the product's own. */
static void multiply_into(const Product *product, Rows c, Scratch *scratch) {
    const Grid *b = &product->b.grid;
    int64_t m = product->a.grid.rows;
    Panels panels = {m,
                     b->columns,
                     product->alpha == 0 ? 0 : b->rows,
                     .c = c,
                     .a_step = 1,
                     .alpha = product->alpha,
                     .beta = product->beta};
    bool small = b->rows * b->columns * (int64_t)sizeof(Real) <= UNPACKED_BYTES;
    bool down_columns = b->columns == 1 || llabs(b->row_stride) < llabs(b->column_stride);
    if (panels.depth == 0) {
        panels.a = panels.b = (Rows){scratch->b, 0};
        multiply_by_tiles(&panels);
    } else if (down_columns && m <= DOT_MOST_ROWS && b->rows >= m * LANES) {
        multiply_dotting(product, panels, scratch);
    } else if (small && product->a.dtype == REAL_DTYPE && view_is_rows(&product->b)) {
        multiply_unpacked(product, panels);
    } else if (!down_columns && !small && m <= SKINNY_ROWS && b->columns >= WIDTH) {
        multiply_streaming(product, panels, scratch);
    } else {
        multiply_packing(product, panels, scratch);
    }
}

void product_multiply(const Product *product, void *scratch) {
    const Grid *whole = &product->c.grid;
    if (whole->rows == 0 || whole->columns == 0) {
        return;
    }
    bool in_place = view_is_rows(&product->c);
    if (in_place && whole->rows <= HEIGHT && whole->columns <= STAGED_WIDTH) {
        multiply_into(product, view_rows(&product->c), scratch);
        return;
    }
    int64_t height = even_part(whole->rows, HEIGHT, TILE_ROWS);
    int64_t width = even_part(whole->columns,
                              (in_place || height <= SKINNY_ROWS ? 4 : 1) * (int64_t)STAGED_WIDTH,
                              TILE_COLUMNS);
    for (int64_t row = 0; row < whole->rows; row += height) {
        for (int64_t column = 0; column < whole->columns; column += width) {
            Product part = {view_block(product->a, row, height, 0, INT64_MAX),
                            view_block(product->b, 0, INT64_MAX, column, width),
                            view_block(product->c, row, height, column, width), product->alpha,
                            product->beta};
            Rows c = in_place ? view_rows(&part.c) : spare_rows(((Scratch *)scratch)->c, &part.c);
            if (!in_place && part.beta != 0) {
                view_load(&part.c, c);
            }
            multiply_into(&part, c, scratch);
            if (!in_place) {
                view_store(&part.c, c);
            }
        }
    }
}

/* A group takes a tile of MAP_ELEMENTS from axes 1 and 0 of a walk, and each thread a few runs of
 * it. The integers: the tiles down and across, and the logarithm of their width. */

#define MAP_ELEMENTS (MAP_SIDE * MAP_SIDE)
#define MAP_RUNS (MAP_ELEMENTS / (MAP_THREADS * MAP_RUN))

typedef struct {
    int32_t width_bits;
    int64_t row, column;
    int64_t rows, columns; /* from there to the far corner */
    int64_t grid;
} WalkTile;

FUNCTION WalkTile walk_tile(const Arguments *arguments) {
    int32_t width_bits = (int32_t)arguments->integers[2];
    uint32_t down = (uint32_t)arguments->integers[0];
    uint32_t across = (uint32_t)arguments->integers[1];
    uint32_t band = (uint32_t)GROUP / across;
    int64_t row = (int64_t)(band % down) * (MAP_ELEMENTS >> width_bits);
    int64_t column = (int64_t)((uint32_t)GROUP % across) << width_bits;
    WalkTile tile = {width_bits,
                     row,
                     column,
                     arguments->operands[0].shape[1] - row,
                     arguments->operands[0].shape[0] - column,
                     band / down};
    return tile;
}

/* The part of an operand from the corner of the tile on. */
FUNCTION Elements tile_elements(GLOBAL char *buffer, const Arguments *arguments, int32_t index,
                                WalkTile tile) {
    const Operand *operand = &arguments->operands[index];
    int64_t first = tile.row * operand->strides[1] + tile.column * operand->strides[0];
    for (int64_t axis = 2; axis < arguments->rank && tile.grid > 0; axis++) {
        first += tile.grid % operand->shape[axis] * operand->strides[axis];
        tile.grid /= operand->shape[axis];
    }
    return elements_of(buffer, operand, first);
}

/* Element e of the tile is in row e / width, and a thread has every MAP_THREADS-th. A tile is one
 * row, so that a run goes along it, or else no wider than the group, so that a run goes down. */
FUNCTION Run tile_run(WalkTile tile, Elements corner, int64_t row_stride, int64_t column_stride,
                      int32_t number) {
    int32_t element = THREAD + number * MAP_THREADS * MAP_RUN;
    if (tile.width_bits > MAP_THREAD_BITS) {
        return run_of(corner, element * column_stride, MAP_THREADS * column_stride,
                      count_below(tile.columns, element, MAP_THREAD_BITS));
    }
    int32_t i = element >> tile.width_bits;
    int32_t j = element & ((1 << tile.width_bits) - 1);
    int32_t spacing_bits = MAP_THREAD_BITS - tile.width_bits;
    return run_of(corner, i * row_stride + j * column_stride, row_stride * (1 << spacing_bits),
                  j < tile.columns ? count_below(tile.rows, i, spacing_bits) : 0);
}

#define TILE_RUN(corner, index, number)                                                            \
    tile_run(tile, corner, arguments.operands[index].strides[1],                                   \
             arguments.operands[index].strides[0], number)

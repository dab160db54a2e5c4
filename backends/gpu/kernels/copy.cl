/* y = x, over a walk whose axis 0 is y's fastest. A transposed tile is read along its columns and
 * written along its rows, through shared memory. */
KERNEL(copy, MAP_THREADS) {
    SHARED Real staged[MAP_SIDE][MAP_SIDE + 1];
    if (GROUP >= arguments.groups) {
        return;
    }
    WalkTile tile = walk_tile(&arguments);
    bool transposing = arguments.integers[3] != 0;
    Elements x = tile_elements(buffer0, &arguments, 0, tile);
    Elements y = tile_elements(buffer1, &arguments, 1, tile);
    for (int32_t element = THREAD; transposing && element < MAP_ELEMENTS; element += MAP_THREADS) {
        int32_t i = element % MAP_SIDE;
        int32_t j = element / MAP_SIDE;
        if (i < tile.rows && j < tile.columns) {
            staged[i][j] = load(x, AT(0, i, j));
        }
    }
    BARRIER();
    for (int32_t element = THREAD; element < MAP_ELEMENTS; element += MAP_THREADS) {
        int32_t i = element >> tile.width_bits;
        int32_t j = element & ((1 << tile.width_bits) - 1);
        if (i < tile.rows && j < tile.columns) {
            store(y, AT(1, i, j), transposing ? staged[i][j] : load(x, AT(0, i, j)));
        }
    }
}

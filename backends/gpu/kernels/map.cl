/* y = f(a, b), over a walk whose axis 0 is y's fastest. */

#define MATH(name, x) name(x)
#define CHOOSE(condition, yes, no) ((condition) ? (yes) : (no))
#if REAL_BITS == 64
#define CONSTANT(value) value
#else
#define CONSTANT(value) value##F
#endif

#define APPLY(name, formula)                                                                       \
    case FUNCTION_##name:                                                                          \
        return formula;

FUNCTION Real apply(int32_t function, Real a, Real b, Real alpha) {
    switch (function) { EACH_FUNCTION(APPLY) }
    return 0;
}

KERNEL(map, MAP_THREADS) {
    if (GROUP >= arguments.groups) {
        return;
    }
    WalkTile tile = walk_tile(&arguments);
    bool binary = arguments.integers[4] != 0;
    Elements a = tile_elements(buffer0, &arguments, 0, tile);
    Elements b = tile_elements(buffer1, &arguments, 1, tile);
    Elements y = tile_elements(buffer2, &arguments, 2, tile);
    for (int32_t element = THREAD; element < MAP_ELEMENTS; element += MAP_THREADS) {
        int32_t i = element >> tile.width_bits;
        int32_t j = element & ((1 << tile.width_bits) - 1);
        if (i < tile.rows && j < tile.columns) {
            store(y, AT(2, i, j),
                  apply(arguments.mode, load(a, AT(0, i, j)), binary ? load(b, AT(1, i, j)) : 0,
                        SCALAR(0)));
        }
    }
}

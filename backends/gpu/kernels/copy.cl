/* y = x, over a walk whose axis 0 is y's fastest. A group copies one tile of axes 1 and 0. */

/* The part of an operand from the corner of the group's tile on. */
FUNCTION Elements tile_elements(GLOBAL char *buffer, const Arguments *arguments, int32_t index,
                                int64_t row, int64_t column) {
    const Operand *operand = &arguments->operands[index];
    int64_t first = row * operand->strides[1] + column * operand->strides[0];
    int64_t grid = GROUP / (arguments->integers[0] * arguments->integers[1]);
    for (int64_t axis = 2; axis < arguments->rank && grid > 0; axis++) {
        first += grid % operand->shape[axis] * operand->strides[axis];
        grid /= operand->shape[axis];
    }
    return elements_of(buffer, operand, first);
}

/* A transposed tile is read along its columns and written along its rows, through shared memory. */
KERNEL(copy, MAP_THREADS) {
    SHARED Real staged[MAP_SIDE][MAP_SIDE + 1];
    if (GROUP >= arguments.groups) {
        return;
    }
    const Operand *from = &arguments.operands[0];
    const Operand *to = &arguments.operands[1];
    int32_t width_bits = (int32_t)arguments.integers[2];
    bool transposing = arguments.integers[3] != 0;
    int64_t row =
        GROUP / arguments.integers[1] % arguments.integers[0] * (MAP_SIDE * MAP_SIDE >> width_bits);
    int64_t column = GROUP % arguments.integers[1] << width_bits;
    int64_t rows = to->shape[1] - row;
    int64_t columns = to->shape[0] - column;
    Elements x = tile_elements(buffer0, &arguments, 0, row, column);
    Elements y = tile_elements(buffer1, &arguments, 1, row, column);
    for (int32_t element = THREAD; transposing && element < MAP_SIDE * MAP_SIDE;
         element += MAP_THREADS) {
        int32_t i = element % MAP_SIDE;
        int32_t j = element / MAP_SIDE;
        if (i < rows && j < columns) {
            staged[i][j] = load(x, i * from->strides[1] + j * from->strides[0]);
        }
    }
    BARRIER();
    for (int32_t element = THREAD; element < MAP_SIDE * MAP_SIDE; element += MAP_THREADS) {
        int32_t i = element >> width_bits;
        int32_t j = element & ((1 << width_bits) - 1);
        if (i < rows && j < columns) {
            store(y, i * to->strides[1] + j * to->strides[0],
                  transposing ? staged[i][j]
                              : load(x, i * from->strides[1] + j * from->strides[0]));
        }
    }
}

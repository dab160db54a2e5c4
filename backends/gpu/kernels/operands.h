/* Finds, reads and writes an operand's elements. With PLAIN, every value is known to be a Real. */

#if REAL_BITS == 64
#define SCALAR(index) (arguments.scalars[index].wide)
#define REAL_DTYPE ASSAY_F64
#else
#define SCALAR(index) (arguments.scalars[index].narrow)
#define REAL_DTYPE ASSAY_F32
#endif

#define MINUS_INFINITY ((Real)as_float(0xff800000U))

/* A group of MAP_THREADS takes this many elements. */
#define MAP_ELEMENTS (MAP_SIDE * MAP_SIDE)

typedef struct {
    GLOBAL char *data;
    int64_t first;
    int32_t dtype;
} Elements;

FUNCTION Elements elements_of(GLOBAL char *buffer, const Operand *operand, int64_t first) {
    Elements elements = {buffer + operand->offset, first, operand->dtype};
    return elements;
}

FUNCTION Real load(Elements elements, int64_t index) {
    return load_element(PLAIN ? REAL_DTYPE : elements.dtype, elements.data, elements.first + index);
}

FUNCTION void store(Elements elements, int64_t index, Real value) {
    store_element(PLAIN ? REAL_DTYPE : elements.dtype, elements.data, elements.first + index,
                  value);
}

FUNCTION GLOBAL int32_t *index_at(Elements elements, int64_t index) {
    return (GLOBAL int32_t *)elements.data + elements.first + index;
}

/* The elements from the start of one of an operand's lines along `axis`, counted in logical order.
 */
FUNCTION Elements line_of(GLOBAL char *buffer, const Arguments *arguments, int32_t index,
                          int64_t axis, int64_t line) {
    const Operand *operand = &arguments->operands[index];
    int64_t first = 0;
    for (int64_t other = arguments->rank - 1; other >= 0 && line > 0; other--) {
        if (other != axis) {
            first += line % operand->shape[other] * operand->strides[other];
            line /= operand->shape[other];
        }
    }
    return elements_of(buffer, operand, first);
}

/* A group's tile of axes 1 and 0 of a walk. It is 2^width_bits wide. */
typedef struct {
    int32_t width_bits;
    int64_t row, column;
    int64_t rows, columns; /* from there to the far corner */
} WalkTile;

FUNCTION WalkTile walk_tile(const Arguments *arguments) {
    int32_t width_bits = (int32_t)arguments->integers[2];
    int64_t row =
        GROUP / arguments->integers[1] % arguments->integers[0] * (MAP_ELEMENTS >> width_bits);
    int64_t column = GROUP % arguments->integers[1] << width_bits;
    WalkTile tile = {width_bits, row, column, arguments->operands[0].shape[1] - row,
                     arguments->operands[0].shape[0] - column};
    return tile;
}

/* The part of an operand from the corner of the tile on. */
FUNCTION Elements tile_elements(GLOBAL char *buffer, const Arguments *arguments, int32_t index,
                                WalkTile tile) {
    const Operand *operand = &arguments->operands[index];
    int64_t first = tile.row * operand->strides[1] + tile.column * operand->strides[0];
    int64_t grid = GROUP / (arguments->integers[0] * arguments->integers[1]);
    for (int64_t axis = 2; axis < arguments->rank && grid > 0; axis++) {
        first += grid % operand->shape[axis] * operand->strides[axis];
        grid /= operand->shape[axis];
    }
    return elements_of(buffer, operand, first);
}

#define AT(index, i, j)                                                                            \
    ((i)*arguments.operands[index].strides[1] + (j)*arguments.operands[index].strides[0])

/* Reads and writes an operand's elements as Real. With PLAIN, every operand is known to be Real. */

#if REAL_BITS == 64
#define SCALAR(index) (arguments.scalars[index].wide)
#define NARROWABLE(value) float_rounded_to_odd(value)
#else
#define SCALAR(index) (arguments.scalars[index].narrow)
#define NARROWABLE(value) (value)
#endif

typedef struct {
    GLOBAL char *data;
    int32_t dtype;
} Elements;

FUNCTION Elements elements_of(GLOBAL char *buffer, const Operand *operand, int64_t first) {
    Elements elements = {buffer + operand->offset + first * operand->element_size, operand->dtype};
    return elements;
}

FUNCTION Real load(Elements elements, int64_t index) {
    if (!PLAIN && elements.dtype == DTYPE_F16) {
        return float_from_f16(((GLOBAL uint16_t *)elements.data)[index]);
    }
    if (!PLAIN && elements.dtype == DTYPE_BF16) {
        return float_from_bf16(((GLOBAL uint16_t *)elements.data)[index]);
    }
    if (!PLAIN && elements.dtype == DTYPE_F32) {
        return ((GLOBAL float *)elements.data)[index];
    }
    return ((GLOBAL Real *)elements.data)[index];
}

FUNCTION void store(Elements elements, int64_t index, Real value) {
    if (!PLAIN && elements.dtype == DTYPE_F16) {
        ((GLOBAL uint16_t *)elements.data)[index] = f16_from_float(NARROWABLE(value));
    } else if (!PLAIN && elements.dtype == DTYPE_BF16) {
        ((GLOBAL uint16_t *)elements.data)[index] = bf16_from_float(NARROWABLE(value));
    } else if (!PLAIN && elements.dtype == DTYPE_F32) {
        ((GLOBAL float *)elements.data)[index] = (float)value;
    } else {
        ((GLOBAL Real *)elements.data)[index] = value;
    }
}

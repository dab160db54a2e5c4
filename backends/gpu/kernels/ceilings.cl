/* Kernels that do nothing but multiply and add, or nothing but move data. */

#define CHAINS (OWN_ROWS * OWN_COLUMNS)

/* The first integer counts the steps. The store never happens, but keeps the sums alive. */
KERNEL(multiply_add, MAP_THREADS) {
    Real sums[CHAINS];
    UNROLLED
    for (int32_t i = 0; i < CHAINS; i++) {
        sums[i] = (Real)(THREAD + i);
    }
    for (int64_t step = 0; step < arguments.integers[0]; step++) {
        UNROLLED
        for (int32_t i = 0; i < CHAINS; i++) {
            sums[i] = sums[i] * SCALAR(0) + SCALAR(1);
        }
    }
    if (arguments.mode != 0) {
        UNROLLED
        for (int32_t i = 0; i < CHAINS; i++) {
            ((GLOBAL Real *)buffer0)[i] = sums[i];
        }
    }
}

/* A group copies MAP_ELEMENTS of 16 bytes, to as many of them further on as the first integer says.
 */
KERNEL(stream, MAP_THREADS) {
    GLOBAL uint4 *from = (GLOBAL uint4 *)buffer0 + GROUP * MAP_ELEMENTS;
    for (int32_t first = THREAD; first < MAP_ELEMENTS; first += 4 * MAP_THREADS) {
        uint4 words[4];
        EACH_OF (i, 4) {
            words[i] = from[first + i * MAP_THREADS];
        }
        EACH_OF (i, 4) {
            from[arguments.integers[0] + first + i * MAP_THREADS] = words[i];
        }
    }
}

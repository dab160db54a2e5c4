/* Kernels in which a group takes one line: reductions, softmax, the norms and attention. */

#define EACH_OWN(j, count) for (int64_t j = THREAD; j < (count); j += MAP_THREADS)

/* The larger, or NaN if either is. */
FUNCTION Real larger(Real left, Real right) {
    return left > right || left != left ? left : right;
}

/* Gives every thread the sum, or the largest, of all the threads' values. */
FUNCTION Real share(IN_SHARED Real *shared, Real value, bool largest) {
    shared[THREAD] = value;
    BARRIER();
    for (int32_t half_way = MAP_THREADS / 2; half_way > 0; half_way /= 2) {
        if (THREAD < half_way) {
            Real other = shared[THREAD + half_way];
            shared[THREAD] = largest ? larger(shared[THREAD], other) : shared[THREAD] + other;
        }
        BARRIER();
    }
    value = shared[0];
    BARRIER();
    return value;
}

/* nrm2 divides by the largest magnitude first. A position is the least of the threads' own. */
KERNEL(reduce, MAP_THREADS) {
    SHARED Real shared[MAP_THREADS];
    SHARED int64_t positions[MAP_THREADS];
    if (GROUP >= arguments.groups) {
        return;
    }
    int64_t axis = arguments.integers[0];
    int64_t n = arguments.operands[0].shape[axis];
    int64_t stride = arguments.operands[0].strides[axis];
    int32_t mode = arguments.mode;
    bool magnitudes = mode == REDUCE_ASUM || mode == REDUCE_NRM2 || mode == REDUCE_IAMAX;
    bool largest = mode >= REDUCE_NRM2;
    Elements x = line_of(buffer0, &arguments, 0, axis, GROUP);
    Elements y = line_of(buffer1, &arguments, 1, axis, GROUP);
    Real own = largest && !magnitudes ? MINUS_INFINITY : 0;
    int64_t position = THREAD;
    EACH_OWN (j, n) {
        Real value = load(x, j * stride);
        value = magnitudes ? fabs(value) : value;
        position = value > own ? j : position;
        own = largest ? larger(own, value) : own + value;
    }
    Real result = share(shared, own, largest);
    positions[THREAD] = own == result ? position : n;
    Real squares = 0;
    EACH_OWN (j, mode == REDUCE_NRM2 && result > 0 ? n : 0) {
        Real ratio = load(x, j * stride) / result;
        squares += ratio * ratio;
    }
    squares = share(shared, squares, false);
    if (THREAD == 0 && mode >= REDUCE_ARGMAX) {
        position = positions[0];
        for (int32_t thread = 1; thread < MAP_THREADS; thread++) {
            position = positions[thread] < position ? positions[thread] : position;
        }
        *index_at(y, 0) = (int32_t)position;
    } else if (THREAD == 0) {
        result = mode == REDUCE_MEAN ? result / (Real)n : result;
        store(y, 0, mode == REDUCE_NRM2 && result > 0 ? result * sqrt(squares) : result);
    }
}

/* How many of `columns` a row sees, given `past` in the first integer. */
FUNCTION int64_t visible_columns(const Arguments *arguments, int64_t row, int64_t columns) {
    int64_t visible = row + arguments->integers[0] + 1;
    return visible < 0 ? 0 : visible < columns ? visible : columns;
}

KERNEL(softmax, MAP_THREADS) {
    SHARED Real shared[MAP_THREADS];
    if (GROUP >= arguments.groups) {
        return;
    }
    int64_t last = arguments.rank - 1;
    int64_t n = arguments.operands[0].shape[last];
    int64_t stride = arguments.operands[0].strides[last];
    int64_t visible = visible_columns(
        &arguments, last > 0 ? GROUP % arguments.operands[0].shape[last - 1] : 0, n);
    Elements x = line_of(buffer0, &arguments, 0, last, GROUP);
    Elements y = line_of(buffer1, &arguments, 1, last, GROUP);
    Real largest = MINUS_INFINITY;
    EACH_OWN (j, visible) {
        largest = larger(largest, SCALAR(0) * load(x, j * stride));
    }
    largest = share(shared, largest, true);
    Real sum = 0;
    EACH_OWN (j, visible) {
        sum += exp(SCALAR(0) * load(x, j * stride) - largest);
    }
    sum = share(shared, sum, false);
    EACH_OWN (j, n) {
        store(y, j * arguments.operands[1].strides[last],
              j < visible ? exp(SCALAR(0) * load(x, j * stride) - largest) / sum : 0);
    }
}

/* The output is also operand 3 of rms_norm, which has only three. */
KERNEL(norm, MAP_THREADS) {
    SHARED Real shared[MAP_THREADS];
    if (GROUP >= arguments.groups) {
        return;
    }
    int64_t last = arguments.rank - 1;
    int64_t n = arguments.operands[0].shape[last];
    int64_t stride = arguments.operands[0].strides[last];
    bool centred = arguments.mode == ROWS_LAYER_NORM;
    Elements x = line_of(buffer0, &arguments, 0, last, GROUP);
    Elements scale = elements_of(buffer1, &arguments.operands[1], 0);
    Elements bias = elements_of(buffer2, &arguments.operands[2], 0);
    Elements y = line_of(buffer3, &arguments, 3, last, GROUP);
    Real mean = 0;
    EACH_OWN (j, centred ? n : 0) {
        mean += load(x, j * stride);
    }
    mean = share(shared, mean, false) / (Real)n;
    Real squares = 0;
    EACH_OWN (j, n) {
        Real deviation = load(x, j * stride) - mean;
        squares += deviation * deviation;
    }
    Real factor = rsqrt(share(shared, squares, false) / (Real)n + SCALAR(0));
    EACH_OWN (j, n) {
        Real value = (load(x, j * stride) - mean) * factor *
                     load(scale, j * arguments.operands[1].strides[0]);
        store(y, j * arguments.operands[3].strides[last],
              centred ? value + load(bias, j * arguments.operands[2].strides[0]) : value);
    }
}

/* A group takes up to ROW_CHUNK columns of one row of y, and ROW_CHUNK keys at a time, under a
 * running maximum. */
KERNEL(attention, MAP_THREADS) {
    SHARED Real shared[MAP_THREADS];
    SHARED Real weights[ROW_CHUNK];
    SHARED Real sums[ROW_CHUNK];
    if (GROUP >= arguments.groups) {
        return;
    }
    const Operand *operands = arguments.operands;
    int64_t line = GROUP / arguments.integers[1];
    int64_t column = GROUP % arguments.integers[1] * ROW_CHUNK;
    int64_t columns =
        operands[3].shape[3] - column < ROW_CHUNK ? operands[3].shape[3] - column : ROW_CHUNK;
    int64_t first_key = line / operands[0].shape[2] /
                        (operands[0].shape[1] / operands[1].shape[1]) * operands[1].shape[2];
    int64_t visible =
        visible_columns(&arguments, line % operands[0].shape[2], operands[1].shape[2]);
    Elements q = line_of(buffer0, &arguments, 0, 3, line);
    Elements k = line_of(buffer1, &arguments, 1, 3, first_key);
    Elements v = line_of(buffer2, &arguments, 2, 3, first_key);
    Elements y = line_of(buffer3, &arguments, 3, 3, line);
    Real largest = MINUS_INFINITY;
    Real total = 0;
    EACH_OWN (j, columns) {
        sums[j] = 0;
    }
    for (int64_t start = 0; start < visible; start += ROW_CHUNK) {
        int64_t keys = visible - start < ROW_CHUNK ? visible - start : ROW_CHUNK;
        Real own = largest;
        EACH_OWN (j, keys) {
            Real score = 0;
            for (int64_t l = 0; l < operands[0].shape[3]; l++) {
                score += load(q, l * operands[0].strides[3]) *
                         load(k, (start + j) * operands[1].strides[2] + l * operands[1].strides[3]);
            }
            weights[j] = SCALAR(0) * score;
            own = larger(own, weights[j]);
        }
        own = share(shared, own, true);
        Real shrink = exp(largest - own);
        largest = own;
        own = 0;
        EACH_OWN (j, keys) {
            weights[j] = exp(weights[j] - largest);
            own += weights[j];
        }
        total = total * shrink + share(shared, own, false);
        EACH_OWN (j, columns) {
            Real sum = 0;
            for (int64_t l = 0; l < keys; l++) {
                sum += weights[l] * load(v, (start + l) * operands[2].strides[2] +
                                                (column + j) * operands[2].strides[3]);
            }
            sums[j] = sums[j] * shrink + sum;
        }
        BARRIER();
    }
    EACH_OWN (j, columns) {
        store(y, (column + j) * operands[3].strides[3], sums[j] / total);
    }
}

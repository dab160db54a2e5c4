/* attention and conv2d. */

#define EACH_OWN(j, count) for (int64_t j = THREAD; j < (count); j += ROW_THREADS)

/* A group takes up to ROW_CHUNK columns of one row of y, and ROW_CHUNK keys at a time, under a
 * running maximum. */
KERNEL(attention, ROW_THREADS) {
    SHARED Real shared[ROW_THREADS];
    SHARED Real weights[ROW_CHUNK];
    SHARED Real sums[ROW_CHUNK];
    if (GROUP >= arguments.groups) {
        return;
    }
    const Operand *operands = arguments.operands;
    Team team = {GROUP, false, ROW_THREAD_BITS, THREAD, 1};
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
        own = share(shared, team, own, true);
        Real shrink = exp(largest - own);
        largest = own;
        own = 0;
        EACH_OWN (j, keys) {
            weights[j] = exp(weights[j] - largest);
            own += weights[j];
        }
        total = total * shrink + share(shared, team, own, false);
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

/* A thread takes one element of y. The integers: how many there are; the strides, the leading pads
 * and the dilations, down and across; the group. */
KERNEL_OF_SEVERAL(conv2d, MAP_THREADS, 4) {
    const Operand *x = &arguments.operands[0];
    const Operand *w = &arguments.operands[1];
    const Operand *y = &arguments.operands[2];
    const int64_t *integers = arguments.integers;
    int64_t element = GROUP * MAP_THREADS + THREAD;
    if (element < integers[0]) {
        int64_t line = element / y->shape[3];
        int64_t column = element % y->shape[3];
        int64_t map = line / y->shape[2] % y->shape[1];
        int64_t channel = map / (y->shape[1] / integers[7]) * w->shape[1];
        Elements image = elements_of(buffer0, x,
                                     line / (y->shape[2] * y->shape[1]) * x->strides[0] +
                                         channel * x->strides[1]);
        Elements filter = elements_of(buffer1, w, map * w->strides[0]);
        Real sum = 0;
        for (int64_t down = 0; down < w->shape[2]; down++) {
            int64_t i = line % y->shape[2] * integers[1] - integers[3] + down * integers[5];
            for (int64_t across = 0; i >= 0 && i < x->shape[2] && across < w->shape[3]; across++) {
                int64_t j = column * integers[2] - integers[4] + across * integers[6];
                for (int64_t c = 0; j >= 0 && j < x->shape[3] && c < w->shape[1]; c++) {
                    sum += load(image, c * x->strides[1] + i * x->strides[2] + j * x->strides[3]) *
                           load(filter,
                                c * w->strides[1] + down * w->strides[2] + across * w->strides[3]);
                }
            }
        }
        store(line_of(buffer2, &arguments, 2, 3, line), column * y->strides[3], sum);
    }
}

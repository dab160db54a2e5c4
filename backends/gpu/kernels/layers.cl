/* Kernels in which a thread takes one element of the output at a time: rope, conv2d and gather. The
 * first integer counts those elements. */

#define EACH_ELEMENT(element)                                                                      \
    for (int64_t element = GROUP * MAP_ELEMENTS + THREAD;                                          \
         element < (GROUP + 1) * MAP_ELEMENTS && element < arguments.integers[0];                  \
         element += MAP_THREADS)

/* The other integers: how many pairs are turned, and whether they are interleaved. */
KERNEL(rope, MAP_THREADS) {
    const Operand *operands = arguments.operands;
    int64_t last = arguments.rank - 1;
    int64_t pairs = arguments.integers[1];
    bool interleaved = arguments.integers[2] != 0;
    EACH_ELEMENT (element) {
        int64_t line = element / operands[0].shape[last];
        int64_t j = element % operands[0].shape[last];
        Elements x = line_of(buffer0, &arguments, 0, last, line);
        Real value = load(x, j * operands[0].strides[last]);
        if (j < 2 * pairs) {
            int64_t position = line % operands[0].shape[last - 1];
            bool second = interleaved ? j % 2 == 1 : j >= pairs;
            int64_t pair = interleaved ? j / 2 : j % pairs;
            Real other = load(x, (j + (second ? -1 : 1) * (interleaved ? 1 : pairs)) *
                                     operands[0].strides[last]);
            Real cosine =
                load(elements_of(buffer1, &operands[1], position * operands[1].strides[0]),
                     pair * operands[1].strides[1]);
            Real sine = load(elements_of(buffer2, &operands[2], position * operands[2].strides[0]),
                             pair * operands[2].strides[1]);
            value = value * cosine + (second ? other : -other) * sine;
        }
        store(line_of(buffer3, &arguments, 3, last, line), j * operands[3].strides[last], value);
    }
}

/* The other integers: the strides, the leading pads and the dilations, down and across; the group.
 */
KERNEL(conv2d, MAP_THREADS) {
    const Operand *x = &arguments.operands[0];
    const Operand *w = &arguments.operands[1];
    const Operand *y = &arguments.operands[2];
    const int64_t *integers = arguments.integers;
    EACH_ELEMENT (element) {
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

/* The other integer: the axis. A trial launch sees any bits, so an index is checked. */
KERNEL(gather, MAP_THREADS) {
    const Operand *operands = arguments.operands;
    EACH_ELEMENT (element) {
        int64_t from = 0;
        int64_t to = 0;
        int64_t rest = element;
        for (int64_t axis = arguments.rank - 1; axis >= 0; axis--) {
            int64_t at = rest % operands[2].shape[axis];
            rest /= operands[2].shape[axis];
            to += at * operands[2].strides[axis];
            if (axis == arguments.integers[1]) {
                at = *index_at(elements_of(buffer1, &operands[1], 0), at * operands[1].strides[0]);
                at += at < 0 ? operands[0].shape[axis] : 0;
                at = at >= 0 && at < operands[0].shape[axis] ? at : 0;
            }
            from += at * operands[0].strides[axis];
        }
        store(elements_of(buffer2, &operands[2], to), 0,
              load(elements_of(buffer0, &operands[0], from), 0));
    }
}

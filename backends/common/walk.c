#include "backends/common/walk.h"

#include <stdlib.h>

static void swap(int64_t *values, int32_t first, int32_t second) {
    int64_t value = values[first];
    values[first] = values[second];
    values[second] = value;
}

static void swap_axes(Walk *walk, int32_t first, int32_t second) {
    swap(walk->shape, first, second);
    for (int32_t operand = 0; operand < walk->operand_count; operand++) {
        swap(walk->strides[operand], first, second);
    }
}

static void add_axis(Walk *walk, const assay_problem *problem, int32_t axis) {
    const assay_key *axes = assay_find_key(problem, "axes");
    int32_t output = walk->operand_count - 1;
    int32_t at = walk->rank++;
    walk->shape[at] = output_of(problem)->shape[axis];
    for (int32_t operand = 0; operand <= output; operand++) {
        const assay_tensor *tensor = &problem->operands[operand];
        int64_t own = axes != NULL && operand != output ? axes->integers[axis] : axis;
        walk->strides[operand][at] = tensor->shape[own] > 1 ? tensor->strides[own] : 0;
    }
    for (; at > 0 && llabs(walk->strides[output][at]) < llabs(walk->strides[output][at - 1]);
         at--) {
        swap_axes(walk, at, at - 1);
    }
}

static void join_axes(Walk *walk) {
    int32_t last = 0;
    for (int32_t axis = 1; axis < walk->rank; axis++) {
        bool continues = true;
        for (int32_t operand = 0; operand < walk->operand_count; operand++) {
            const int64_t *strides = walk->strides[operand];
            continues &= strides[axis] == walk->shape[last] * strides[last];
        }
        if (continues) {
            walk->shape[last] *= walk->shape[axis];
        } else {
            swap_axes(walk, ++last, axis);
        }
    }
    walk->rank = (int32_t)least(walk->rank, last + 1);
}

Walk walk_of(const assay_problem *problem) {
    Walk walk = {.operand_count = problem->operand_count};
    for (int32_t axis = 0; axis < output_of(problem)->rank; axis++) {
        if (output_of(problem)->shape[axis] != 1) {
            add_axis(&walk, problem, axis);
        }
    }
    join_axes(&walk);
    for (; walk.rank < 2; walk.rank++) {
        walk.shape[walk.rank] = 1;
        for (int32_t operand = 0; operand < walk.operand_count; operand++) {
            walk.strides[operand][walk.rank] = walk.shape[0];
        }
    }
    const int64_t *strides = walk.strides[0];
    for (int32_t axis = 2; axis < walk.rank; axis++) {
        if (strides[axis] != 0 &&
            llabs(strides[axis]) < least(llabs(strides[0]), llabs(strides[1]))) {
            swap_axes(&walk, 1, axis);
        }
    }
    return walk;
}

int64_t walk_grid_count(const Walk *walk) {
    return walk->shape[0] * walk->shape[1] == 0 ? 0
                                                : product_of_sizes(walk->shape + 2, walk->rank - 2);
}

int64_t walk_offset(const Walk *walk, int32_t operand, int64_t index) {
    int64_t offset = 0;
    for (int32_t axis = 2; axis < walk->rank && index > 0; axis++) {
        offset += index % walk->shape[axis] * walk->strides[operand][axis];
        index /= walk->shape[axis];
    }
    return offset;
}

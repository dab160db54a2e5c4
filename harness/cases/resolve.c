#include "harness/cases/resolve.h"

#include "harness/base/text.h"

static Value *operand_key(Case *item, int32_t operand, int32_t key) {
    return &item->values[operand_slot(operand, key)];
}

/* Gives unset keys their defaults, and unsets those that spell a default out. */
static void apply_defaults(Case *item) {
    for (int32_t slot = 0; slot < SLOT_COUNT; slot++) {
        const Key *key = op_slot_key(item->op, slot);
        Value *value = &item->values[slot];
        if (key == NULL) {
            continue;
        }
        if (key->type == KEY_SCALAR) {
            value->set &= value->real != key->fallback;
            value->real = value->set ? value->real : key->fallback;
        } else if (key->type == KEY_INTEGER || key->type == KEY_CHOICE) {
            value->set &= value->integer != (int64_t)key->fallback;
            value->integer = value->set ? value->integer : (int64_t)key->fallback;
        } else if (!value->set) {
            value->count = 0;
            value->integer = 0;
        }
    }
}

/* The case's dtype is its first operand's, however the file spelt it. */
static void resolve_dtypes(Case *item) {
    Value *shared = &item->values[SLOT_DTYPE];
    int64_t fallback = shared->set ? shared->integer : ASSAY_F32;
    for (int32_t operand = 0; operand < item->op->operand_count; operand++) {
        Value *own = operand_key(item, operand, OPERAND_DTYPE);
        own->integer = own->set ? own->integer : fallback;
        shared->integer = operand == 0 ? own->integer : shared->integer;
        own->set = own->integer != shared->integer;

        const Dtype *dtype = dtype_of((assay_dtype)own->integer);
        assay_tensor *tensor = &item->problem.operands[operand];
        *tensor = (assay_tensor){.dtype = dtype->id, .element_size = dtype->size};
        g_strlcpy(tensor->name, item->op->operands[operand].name, sizeof tensor->name);
        g_strlcpy(tensor->dtype_name, dtype->names[0], sizeof tensor->dtype_name);
    }
    shared->set = shared->integer != ASSAY_F32;
}

/* A list may leave out leading axes of size one. */
static bool check_length(Case *item, const assay_tensor *tensor, const Value *list, const char *key,
                         GError **error) {
    bool fits = list->count <= tensor->rank;
    for (int32_t axis = 0; axis < tensor->rank - list->count; axis++) {
        fits &= tensor->shape[axis] == 1;
    }
    return fits || case_fail(item, list, error, "'%s' lists %d axes, but %s has %d", key,
                             list->count, tensor->name, tensor->rank);
}

/* The axes from slowest to fastest. */
static bool resolve_order(Case *item, int32_t operand, int64_t *axes, GError **error) {
    const assay_tensor *tensor = &item->problem.operands[operand];
    Value *order = operand_key(item, operand, OPERAND_ORDER);
    int32_t rank = tensor->rank;
    if (order->count > 0 && !check_length(item, tensor, order, "order", error)) {
        return false;
    }
    int32_t unlisted = rank - order->count;
    int32_t in_place = 0;
    for (int32_t i = 0; i < rank; i++) {
        axes[i] = i < unlisted ? i : unlisted + order->list[i - unlisted];
        if (order->count == 0 && order->integer == ORDER_COLUMN && rank >= 2 && i >= rank - 2) {
            axes[i] = 2 * rank - 3 - i;
        }
        in_place += in_place == i && axes[i] == i;
    }
    if (in_place >= rank - 2) {
        order->count = 0;
        order->set = in_place < rank;
        order->integer = order->set ? ORDER_COLUMN : ORDER_ROW;
    } else {
        value_set_list(order, axes, rank);
    }
    return true;
}

static bool take_strides(Case *item, int32_t operand, GError **error) {
    assay_tensor *tensor = &item->problem.operands[operand];
    Value *strides = operand_key(item, operand, OPERAND_STRIDES);
    for (int32_t key = OPERAND_ORDER; key <= OPERAND_STEP; key++) {
        if (operand_key(item, operand, key)->set) {
            return case_fail(item, strides, error,
                             "%s has 'strides', so it cannot have 'order', 'pad' or 'step' too",
                             tensor->name);
        }
    }
    if (!check_length(item, tensor, strides, "strides", error)) {
        return false;
    }
    memcpy(tensor->strides + tensor->rank - strides->count, strides->list,
           strides->count * sizeof *strides->list);
    value_set_list(strides, tensor->strides, tensor->rank);
    return true;
}

static bool resolve_layout(Case *item, int32_t operand, GError **error) {
    assay_tensor *tensor = &item->problem.operands[operand];
    int64_t axes[ASSAY_MAX_RANK];
    if (!resolve_order(item, operand, axes, error)) {
        return false;
    }
    bool explicit = operand_key(item, operand, OPERAND_STRIDES)->set;
    if (explicit && !take_strides(item, operand, error)) {
        return false;
    }
    /* Doubles cannot overflow here, and are exact for all that passes. */
    double stride = (double)operand_key(item, operand, OPERAND_STEP)->integer;
    double pad = (double)operand_key(item, operand, OPERAND_PAD)->integer;
    double span = 1;
    double elements = 1;
    for (int32_t i = tensor->rank - 1; i >= 0; i--) {
        double size = (double)MAX(tensor->shape[axes[i]], 1);
        stride = explicit ? (double)tensor->strides[axes[i]] : stride;
        span += (size - 1) * fabs(stride);
        elements *= size;
        if (MAX(MAX(span, elements), fabs(stride)) * tensor->element_size > MAX_SPAN) {
            g_autofree char *shape = text_shape(tensor->shape, tensor->rank);
            return fail(error, "the size of %s (%s) overflows the limit of 2^%d bytes",
                        tensor->name, shape, ilogb(MAX_SPAN));
        }
        tensor->strides[axes[i]] = (int64_t)stride;
        stride = MAX(size * fabs(stride), 1) + pad;
        pad = 0;
    }
    if (tensor == problem_output(&item->problem) && footprint_of(tensor).aliased) {
        return case_fail(item,
                         operand_key(item, operand, explicit ? OPERAND_STRIDES : OPERAND_STEP),
                         error, "the elements of the output %s overlap in memory", tensor->name);
    }
    return true;
}

static bool check_literal(Case *item, int32_t operand, int32_t key, GError **error) {
    const Value *value = operand_key(item, operand, key);
    const assay_tensor *tensor = &item->problem.operands[operand];
    if (!value->set) {
        return true;
    }
    const Literal *literal = value->literal;
    int32_t unlisted = tensor->rank - literal->rank;
    bool fits = unlisted >= 0;
    for (int32_t axis = 0; fits && axis < tensor->rank; axis++) {
        fits = tensor->shape[axis] == (axis < unlisted ? 1 : literal->shape[axis - unlisted]);
    }
    if (!fits) {
        g_autofree char *given = text_shape(literal->shape, literal->rank);
        g_autofree char *wanted = text_shape(tensor->shape, tensor->rank);
        return case_fail(item, value, error, "'%s' is %s, but %s is %s",
                         op_slot_key(item->op, operand_slot(operand, key))->name, given,
                         tensor->name, wanted);
    }
    if (key == OPERAND_VALUES && isinf(dtype_round(dtype_of(tensor->dtype), literal->largest))) {
        return case_fail(item, value, error, "%g in the values of %s overflows %s",
                         literal->largest, tensor->name, tensor->dtype_name);
    }
    return true;
}

static bool check_expectation(Case *item, GError **error) {
    const Op *op = item->op;
    int32_t output = op->operand_count - 1;
    const Value *expect = operand_key(item, output, OPERAND_EXPECT);
    for (int32_t operand = 0; expect->set && operand < op_read_operands(op, &item->problem);
         operand++) {
        if (!operand_key(item, operand, OPERAND_VALUES)->set) {
            return case_fail(item, expect, error, "'expect' needs the 'values' of %s",
                             op->operands[operand].name);
        }
    }
    return check_literal(item, output, OPERAND_EXPECT, error);
}

static bool publish_keys(Case *item, GError **error) {
    const Dtype *working = problem_working_type(&item->problem);
    for (int32_t i = 0; i < item->op->key_count; i++) {
        const Key *key = &item->op->keys[i];
        const Value *value = case_key(item, i);
        assay_key *published = &item->problem.keys[i];
        *published = (assay_key){0};
        g_strlcpy(published->name, key->name, sizeof published->name);
        if (key->type == KEY_SCALAR) {
            published->real = dtype_round(working, value->real);
            if (isinf(published->real)) {
                return case_fail(item, value, error, "%s overflows %s", key->name,
                                 working->names[0]);
            }
        } else {
            published->count = key->type == KEY_SHAPE || key->type == KEY_AXES ? value->count : 1;
            memcpy(published->integers, value->list, (size_t)published->count * sizeof(int64_t));
        }
    }
    for (int32_t slot = SLOT_RTOL; slot <= SLOT_ATOL; slot++) {
        if (item->values[slot].real < 0) {
            return case_fail(item, &item->values[slot], error, "a tolerance cannot be negative");
        }
    }
    return true;
}

bool case_resolve(Case *item, GError **error) {
    const Op *op = item->op;
    item->blamed_line = 0;
    g_strlcpy(item->problem.op, op->name, sizeof item->problem.op);
    item->problem.key_count = op->key_count;
    item->problem.operand_count = op->operand_count;
    apply_defaults(item);
    resolve_dtypes(item);
    if (!op->shape(item, error) || !publish_keys(item, error)) {
        return false;
    }
    for (int32_t operand = 0; operand < op->operand_count; operand++) {
        if (!resolve_layout(item, operand, error) ||
            !check_literal(item, operand, OPERAND_VALUES, error)) {
            return false;
        }
    }
    return check_expectation(item, error);
}

#include "harness/ops/case.h"

#include "harness/ops/op.h"

const Literal *case_literal(const Case *item, int32_t operand) {
    const Value *values = case_operand_key(item, operand, OPERAND_VALUES);
    const Value *expect = case_operand_key(item, operand, OPERAND_EXPECT);
    if (values->set) {
        return values->literal;
    }
    return expect->set ? expect->literal : NULL;
}

void value_set_integer(Value *value, int64_t integer) {
    value->set = true;
    value->integer = integer;
}

void value_set_list(Value *value, const int64_t *list, int32_t count) {
    value->set = true;
    value->count = (uint8_t)count;
    memmove(value->list, list, (size_t)count * sizeof *list);
}

bool value_equal(const Key *key, const Value *left, const Value *right) {
    if (key->type == KEY_LITERAL) {
        return left->set == right->set &&
               (!left->set || left->literal->hash == right->literal->hash);
    }
    if (key->type == KEY_SCALAR) {
        return left->real == right->real;
    }
    bool listed = key->type == KEY_SHAPE || key->type == KEY_AXES || key->type == KEY_STRIDES;
    size_t count = listed ? left->count : MAX(left->count, 1);
    return left->count == right->count &&
           memcmp(left->list, right->list, count * sizeof *left->list) == 0;
}

void case_infer_sizes(Case *item, int32_t operand, const int32_t *keys, int32_t count) {
    const Literal *literal = case_literal(item, operand);
    for (int32_t i = 0; literal != NULL && literal->rank >= count && i < count; i++) {
        if (!case_key(item, keys[i])->set) {
            value_set_integer(case_key(item, keys[i]), literal->shape[literal->rank - count + i]);
        }
    }
}

bool case_require_keys(Case *item, GError **error) {
    for (int32_t i = 0; i < item->op->key_count; i++) {
        const Key *key = &item->op->keys[i];
        if ((key->type == KEY_SIZE || key->required) && !case_key(item, i)->set) {
            return fail(error, "%s needs '%s' (%s)", item->op->name, key->name, key->help);
        }
    }
    return true;
}

void case_set_shape(Case *item, int32_t operand, const int64_t *shape, int32_t rank) {
    assay_tensor *tensor = &item->problem.operands[operand];
    tensor->rank = rank;
    memcpy(tensor->shape, shape, (size_t)rank * sizeof *shape);
}

/* matmul: a batch of products, whose inputs may be shared between members of the batch. */
#include "harness/base/text.h"
#include "harness/ops/product.h"

enum { KEY_M, KEY_N, KEY_K, KEY_BATCH, KEY_ALPHA, KEY_BETA, KEY_COUNT };
enum { MAX_BATCH_RANK = ASSAY_MAX_RANK - 2 };

static const Key keys[KEY_COUNT] = {
    [KEY_M] = {"m", KEY_SIZE, "rows of a and c"},
    [KEY_N] = {"n", KEY_SIZE, "columns of b and c"},
    [KEY_K] = {"k", KEY_SIZE, "columns of a, rows of b"},
    [KEY_BATCH] = {"batch", KEY_SHAPE, "leading axes, such as 8 or 2x3"},
    [KEY_ALPHA] = {"alpha", KEY_SCALAR, "scales the product", .fallback = 1},
    [KEY_BETA] = {"beta", KEY_SCALAR, "scales the old c"},
};

static const int32_t sizes[][2] = {{KEY_M, KEY_K}, {KEY_K, KEY_N}, {KEY_M, KEY_N}};

static bool check_given_inputs(Case *item, GError **error) {
    const Literal *a = case_literal(item, PRODUCT_A);
    const Literal *b = case_literal(item, PRODUCT_B);
    for (int32_t operand = PRODUCT_A; operand <= PRODUCT_C; operand++) {
        const Literal *given = case_literal(item, operand);
        if (given != NULL && given->rank < 2) {
            return case_fail(item, case_operand_key(item, operand, OPERAND_VALUES), error,
                             "%s must be a matrix: a list of rows, such as [[1, 2, 3]]",
                             item->op->operands[operand].name);
        }
    }
    if (a != NULL && b != NULL && a->shape[a->rank - 1] != b->shape[b->rank - 2]) {
        g_autofree char *a_shape = text_shape(a->shape, a->rank);
        g_autofree char *b_shape = text_shape(b->shape, b->rank);
        return case_fail(item, case_operand_key(item, PRODUCT_B, OPERAND_VALUES), error,
                         "cannot multiply %s by %s", a_shape, b_shape);
    }
    return true;
}

/* Batches line up at their last axes, as in NumPy. */
static void lengthen(Value *batch, int32_t rank) {
    int32_t added = rank - batch->count;
    memmove(batch->list + added, batch->list, batch->count * sizeof *batch->list);
    for (int32_t axis = 0; axis < added; axis++) {
        batch->list[axis] = 1;
    }
    batch->count = (uint8_t)rank;
}

/* The batch that an operand's own key or values ask for; unset if they are silent. */
static Value own_batch(const Case *item, int32_t operand) {
    const Value *key = case_operand_key(item, operand, OPERAND_BATCH);
    Value batch = key->set ? *key : (Value){0};
    const Literal *given = case_literal(item, operand);
    if (!batch.set && given != NULL) {
        value_set_list(&batch, given->shape, given->rank - 2);
    }
    return batch;
}

static void infer_batch(Case *item, Value *batch) {
    for (int32_t operand = PRODUCT_A; operand <= PRODUCT_C; operand++) {
        Value own = own_batch(item, operand);
        lengthen(batch, MAX(batch->count, own.count));
        lengthen(&own, batch->count);
        for (int32_t axis = 0; axis < batch->count; axis++) {
            batch->list[axis] =
                batch->list[axis] == 1 ? own.list[axis] : MAX(batch->list[axis], own.list[axis]);
        }
    }
}

static bool divides(const Value *own, const Value *batch) {
    for (int32_t axis = 0; axis < batch->count; axis++) {
        int64_t size = own->list[axis];
        if (size == 0 ? batch->list[axis] != 0 : batch->list[axis] % size != 0) {
            return false;
        }
    }
    return own->count == batch->count;
}

static bool shape(Case *item, GError **error) {
    if (!check_given_inputs(item, error)) {
        return false;
    }
    for (int32_t operand = PRODUCT_A; operand <= PRODUCT_C; operand++) {
        case_infer_sizes(item, operand, sizes[operand], 2);
    }
    if (!case_require_keys(item, error)) {
        return false;
    }
    Value *batch = case_key(item, KEY_BATCH);
    if (!batch->set) {
        infer_batch(item, batch);
    }
    batch->set = batch->count > 0;
    if (batch->count > MAX_BATCH_RANK) {
        return case_fail(item, batch, error, "a batch has at most %d axes", MAX_BATCH_RANK);
    }
    for (int32_t operand = PRODUCT_A; operand <= PRODUCT_C; operand++) {
        Value own = own_batch(item, operand);
        own = own.set && operand != PRODUCT_C ? own : *batch;
        lengthen(&own, MAX(own.count, batch->count));
        if (!divides(&own, batch)) {
            g_autofree char *own_text = text_shape(own.list, own.count);
            g_autofree char *batch_text = text_shape(batch->list, batch->count);
            return case_fail(item, &own, error, "the batch of %s, %s, does not divide batch %s",
                             item->op->operands[operand].name, own_text, batch_text);
        }
        own.set = !value_equal(&keys[KEY_BATCH], &own, batch);
        item->values[operand_slot(operand, OPERAND_BATCH)] = own;
        own.list[own.count] = case_key(item, sizes[operand][0])->integer;
        own.list[own.count + 1] = case_key(item, sizes[operand][1])->integer;
        case_set_shape(item, operand, own.list, own.count + 2);
    }
    return true;
}

static bool reads_output(const assay_problem *problem) {
    return problem->keys[KEY_BETA].real != 0;
}

static Cost cost(const assay_problem *problem) {
    const assay_tensor *c = problem_output(problem);
    double outputs = (double)tensor_element_count(c);
    double k = problem->keys[KEY_ALPHA].real != 0 ? (double)problem->keys[KEY_K].integers[0] : 0;
    return (Cost){2 * outputs * k,
                  problem_bytes(problem) + (reads_output(problem) ? outputs * c->element_size : 0)};
}

static bool data(const assay_problem *problem, Recipe recipe, int32_t variant, Fill *fills) {
    Product product = product_of(problem, 0);
    return product_data(&product, recipe, variant, fills);
}

static void evaluate(const assay_problem *problem, const DataFacts *facts, Tile tile,
                     const Expected *expected) {
    Product product = product_of(problem, tile.matrix);
    product_evaluate(&product, facts, tile, expected);
}

static Allowance allow(const assay_problem *problem, const DataFacts *facts,
                       const assay_arithmetic *arithmetic) {
    Product product = product_of(problem, 0);
    return product_allow(&product, facts, arithmetic);
}

const Op matmul_op = {
    .name = "matmul",
    .formula = "c = alpha a b + beta c",
    .notes =
        "If beta is 0, c is not read; if alpha is 0, a and b are not. Otherwise NaN and "
        "infinity spread as in IEEE 754, so 0 times infinity is NaN. -0 equals +0. With k = 0, "
        "c becomes beta c.",
    .keys = keys,
    .key_count = KEY_COUNT,
    .operands = {{"a", "[batch, m, k]", .own_batch = true},
                 {"b", "[batch, k, n]", .own_batch = true},
                 {"c", "[batch, m, n]"}},
    .operand_count = 3,
    .shape = shape,
    .cost = cost,
    .reads_output = reads_output,
    .data = data,
    .evaluate = evaluate,
    .allow = allow,
    .screen = &product_screen,
};

#include "harness/triage/rule.h"

#include "harness/base/random.h"
#include "harness/cases/spelling.h"

#include <inttypes.h>

enum { MOST_CONDITIONS = 5 };

/* The widths of vectors, register tiles and cache blocks. */
static const int64_t moduli[] = {2, 4, 8, 16, 32, 64, 128, 256, 3, 6, 12, 24, 48};

static int32_t slot_of_trait(int32_t trait) {
    return trait < SLOT_COUNT ? trait : COMMON_KEYS + (trait - SLOT_COUNT) / SHAPE_TRAITS;
}

static int64_t trait_of_value(const Key *key, const Value *value) {
    if (key->type == KEY_SIZE || key->type == KEY_INTEGER || key->type == KEY_DTYPE) {
        return value->integer;
    }
    if (!value->set) {
        return 0;
    }
    if (key->type == KEY_LITERAL) {
        return (int64_t)value->literal->hash;
    }
    return (int64_t)random_key_of(value->list, MAX(value->count, 1U) * sizeof *value->list);
}

void traits_of(const Case *item, Traits *traits) {
    memset(traits, 0, sizeof *traits);
    for (int32_t operand = 0; operand < item->op->operand_count; operand++) {
        int64_t span = (int64_t)footprint_of(&item->problem.operands[operand]).span;
        traits->of[TRAIT_FIRST_SPAN + operand] = span;
        traits->of[TRAIT_LARGEST_SPAN] = MAX(traits->of[TRAIT_LARGEST_SPAN], span);
    }
    for (int32_t slot = 0; slot < SLOT_COUNT; slot++) {
        const Key *key = op_slot_key(item->op, slot);
        const Value *value = &item->values[slot];
        traits->of[slot] = key != NULL ? trait_of_value(key, value) : 0;
        if (key == NULL || key->type != KEY_SHAPE || slot >= FIRST_OPERAND_SLOT) {
            continue;
        }
        int64_t *sizes = &traits->of[SLOT_COUNT + (slot - COMMON_KEYS) * SHAPE_TRAITS];
        sizes[0] = value->count >= 1 ? value->list[value->count - 1] : 1;
        sizes[1] = value->count >= 2 ? value->list[value->count - 2] : 1;
        sizes[2] = 1;
        for (int32_t axis = 0; axis < value->count; axis++) {
            sizes[2] *= value->list[axis];
        }
    }
}

bool condition_holds(const Condition *condition, const Traits *traits) {
    int64_t value = traits->of[condition->trait];
    switch (condition->kind) {
    case CONDITION_EQUAL:
        return value == condition->value;
    case CONDITION_UNEQUAL:
        return value != condition->value;
    case CONDITION_SAME_AS:
        return value == traits->of[condition->value];
    case CONDITION_REMAINDER:
        return value % condition->modulus == condition->value;
    case CONDITION_INDIVISIBLE:
        return value % condition->modulus != 0;
    case CONDITION_SPANS:
        return value >> condition->value != 0;
    case CONDITION_AT_LEAST:
        return value >= condition->value;
    default:
        return value <= condition->value;
    }
}

static void add_if_true(GArray *conditions, const Traits *traits, Condition condition) {
    if (condition_holds(&condition, traits)) {
        g_array_append_val(conditions, condition);
    }
}

static void add_size_conditions(GArray *conditions, const Traits *traits, int32_t trait) {
    for (size_t i = 0; i < G_N_ELEMENTS(moduli); i++) {
        add_if_true(
            conditions, traits,
            (Condition){CONDITION_REMAINDER, trait, traits->of[trait] % moduli[i], moduli[i]});
        add_if_true(conditions, traits, (Condition){CONDITION_INDIVISIBLE, trait, 0, moduli[i]});
    }
}

GArray *conditions_of(const Case *item) {
    GArray *conditions = g_array_new(FALSE, FALSE, sizeof(Condition));
    Traits traits;
    traits_of(item, &traits);
    /* A span tells something only where it outgrows 32 bits. */
    for (int32_t trait = TRAIT_FIRST_SPAN; trait < TRAIT_COUNT; trait++) {
        for (int32_t bits = 34; bits >= 31; bits--) {
            add_if_true(conditions, &traits, (Condition){CONDITION_SPANS, trait, bits, 0});
        }
    }
    for (int32_t trait = 0; trait < TRAIT_FIRST_SPAN; trait++) {
        const Key *key = op_slot_key(item->op, slot_of_trait(trait));
        bool derived = trait >= SLOT_COUNT;
        /* Of a batch, only the count matters. */
        if (key == NULL || (derived && key->type != KEY_SHAPE) ||
            (derived && !key->required && (trait - SLOT_COUNT) % SHAPE_TRAITS != 2)) {
            continue;
        }
        int64_t value = traits.of[trait];
        add_if_true(conditions, &traits, (Condition){CONDITION_EQUAL, trait, value, 0});
        if (derived || key->type == KEY_SIZE) {
            add_size_conditions(conditions, &traits, trait);
        } else if (key->type != KEY_DTYPE && !key->required) {
            int64_t fallback = key->type == KEY_INTEGER ? (int64_t)key->fallback : 0;
            add_if_true(conditions, &traits, (Condition){CONDITION_UNEQUAL, trait, fallback, 0});
        }
        if (derived || key->type == KEY_SIZE || key->type == KEY_INTEGER) {
            add_if_true(conditions, &traits, (Condition){CONDITION_AT_LEAST, trait, value, 0});
            add_if_true(conditions, &traits, (Condition){CONDITION_AT_MOST, trait, value, 0});
        }
        for (int32_t other = trait + 1; key->type == KEY_SIZE && other < FIRST_OPERAND_SLOT;
             other++) {
            const Key *other_key = op_slot_key(item->op, other);
            if (other_key != NULL && other_key->type == KEY_SIZE) {
                add_if_true(conditions, &traits, (Condition){CONDITION_SAME_AS, trait, other, 0});
            }
        }
    }
    return conditions;
}

void conditions_narrow(GArray *conditions, const Traits *traits) {
    guint kept = 0;
    for (guint i = 0; i < conditions->len; i++) {
        Condition condition = g_array_index(conditions, Condition, i);
        bool holds = condition_holds(&condition, traits);
        if (!holds && condition.kind >= CONDITION_AT_LEAST) {
            condition.value = traits->of[condition.trait];
        } else if (!holds) {
            continue;
        }
        g_array_index(conditions, Condition, kept++) = condition;
    }
    g_array_set_size(conditions, kept);
}

int64_t conditions_choose(GArray *conditions, const Traits *passes, int64_t pass_count) {
    g_autoptr(GPtrArray) left = g_ptr_array_sized_new((guint)pass_count);
    for (int64_t i = 0; i < pass_count; i++) {
        g_ptr_array_add(left, (void *)&passes[i]);
    }
    guint chosen = 0;
    for (; chosen < MOST_CONDITIONS && left->len > 0; chosen++) {
        /* One that rules out few is chance. Bounds always hold, so they have to do more. */
        double best_merit = 0.15 * left->len;
        guint best = conditions->len;
        for (guint i = chosen; i < conditions->len; i++) {
            const Condition *condition = &g_array_index(conditions, Condition, i);
            int64_t excluded = 0;
            for (guint j = 0; j < left->len; j++) {
                excluded += !condition_holds(condition, left->pdata[j]);
            }
            double merit = (double)excluded * (condition->kind >= CONDITION_AT_LEAST ? 0.8 : 1);
            best = merit > best_merit ? i : best;
            best_merit = MAX(best_merit, merit);
        }
        if (best == conditions->len) {
            break;
        }
        Condition winner = g_array_index(conditions, Condition, best);
        g_array_insert_val(g_array_remove_index(conditions, best), chosen, winner);
        for (guint j = left->len; j-- > 0;) {
            if (!condition_holds(&winner, left->pdata[j])) {
                g_ptr_array_remove_index_fast(left, j);
            }
        }
    }
    g_array_set_size(conditions, chosen);
    return left->len;
}

static void append_trait(GString *text, const Op *op, int32_t trait) {
    static const char *const suffixes[SHAPE_TRAITS] = {"[-1]", "[-2]", " size"};
    spell_slot(text, op, slot_of_trait(trait));
    g_string_append(text, trait >= SLOT_COUNT ? suffixes[(trait - SLOT_COUNT) % SHAPE_TRAITS] : "");
}

static void append_condition(GString *text, const Condition *condition, const Case *item) {
    if (condition->kind == CONDITION_SPANS) {
        g_string_append_printf(text, "%s span >= 2^%" PRId64 " bytes",
                               condition->trait == TRAIT_LARGEST_SPAN
                                   ? "largest"
                                   : item->op->operands[condition->trait - TRAIT_FIRST_SPAN].name,
                               condition->value);
        return;
    }
    const Key *key = op_slot_key(item->op, slot_of_trait(condition->trait));
    const Value *value = &item->values[slot_of_trait(condition->trait)];
    bool number =
        condition->trait >= SLOT_COUNT || key->type == KEY_SIZE || key->type == KEY_INTEGER;
    bool listed = key->type == KEY_LITERAL || key->type == KEY_STRIDES || key->type == KEY_AXES;
    if (!number && listed && (condition->kind == CONDITION_UNEQUAL || !value->set)) {
        g_string_append(text, value->set ? "given " : "no ");
        append_trait(text, item->op, condition->trait);
        return;
    }
    static const char *const relations[] = {" = ",  " != ", " = ",  " = ",
                                            " != ", "",     " >= ", " <= "};
    append_trait(text, item->op, condition->trait);
    if (condition->modulus > 0) {
        g_string_append_printf(text, " %% %" PRId64, condition->modulus);
    }
    g_string_append(text, relations[condition->kind]);
    if (condition->kind == CONDITION_SAME_AS) {
        append_trait(text, item->op, (int32_t)condition->value);
    } else if (number) {
        g_string_append_printf(text, "%" PRId64, condition->value);
    } else if (condition->kind == CONDITION_UNEQUAL) {
        spell_value(text, key, &(Value){.real = key->fallback});
    } else {
        spell_value(text, key, value);
    }
}

char *conditions_describe(const GArray *conditions, const Case *item) {
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < conditions->len; i++) {
        if (i > 0) {
            g_string_append(text, i + 1 < conditions->len ? ", " : " and ");
        }
        append_condition(text, &g_array_index(conditions, Condition, i), item);
    }
    return g_string_free(text, FALSE);
}

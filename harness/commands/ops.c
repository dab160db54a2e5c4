#include "harness/base/text.h"
#include "harness/commands/options.h"
#include "reports/console.h"
#include "reports/tally.h"

enum { TEXT_WIDTH = 96 };

static void append_default(GString *text, const Key *key, bool of_operand) {
    if (key->type == KEY_SIZE || key->required) {
        g_string_append(text, "required");
    } else if (key->type == KEY_INTEGER || key->type == KEY_SCALAR) {
        text_append_real(text, key->fallback);
    } else if (key->type == KEY_CHOICE) {
        g_string_append(text, key->choices[0]);
    } else if (key->type == KEY_DTYPE && !of_operand) {
        g_string_append(text, "f32");
    } else if (key->type == KEY_ORDER) {
        g_string_append(text, "row");
    } else {
        g_string_append(text, key->type == KEY_AXES ? "identity" : "none");
    }
}

static void print_key(const Key *key, const char *group, bool of_operand) {
    g_autofree char *name =
        g_strjoin(".", group != NULL ? group : key->name, group != NULL ? key->name : NULL, NULL);
    g_autoptr(GString) fallback = g_string_new(NULL);
    append_default(fallback, key, of_operand);
    console_print(INK_PLAIN, "  %-16s%-10s%s", name, fallback->str, key->help);
    for (size_t i = 1; key->choices != NULL && key->choices[2] != NULL && key->choices[i] != NULL;
         i++) {
        console_print(INK_PLAIN, "%s%s", i == 1 ? ": " : ", ", key->choices[i]);
    }

    console_print(INK_PLAIN, "\n");
}

static void print_wrapped(const char *text) {
    while (*text != '\0') {
        size_t length = strlen(text);
        if (length > TEXT_WIDTH) {
            length = (size_t)(g_strrstr_len(text, TEXT_WIDTH, " ") - text);
        }
        console_print(INK_PLAIN, "  %.*s\n", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static void print_op(const Op *op, bool with_notes) {
    console_print(INK_BOLD, "%s", op->name);
    console_print(INK_PLAIN, ": %s\n ", op->formula);
    for (int32_t i = 0; i < op->operand_count; i++) {
        console_print(INK_PLAIN, " %s%s", op->operands[i].name, op->operands[i].shape);
    }
    console_print(INK_PLAIN, "\n");
    for (int32_t i = 0; i < op->key_count; i++) {
        print_key(&op->keys[i], NULL, false);
    }
    if (with_notes) {
        print_wrapped(op->notes);
    }
    console_print(INK_PLAIN, "\n");
}

static void print_shared_keys(const Op *op) {
    console_print(INK_BOLD, "Keys of any op");
    console_print(INK_PLAIN, "\n");
    for (int32_t slot = 0; slot < COMMON_KEYS; slot++) {
        print_key(op_slot_key(op, slot), op_slot_group(op, slot), false);
    }
    console_print(INK_BOLD, "\nKeys of an operand");
    console_print(INK_PLAIN, "\n");
    for (int32_t key = 0; key < OPERAND_KEYS; key++) {
        const Key *found = NULL;
        for (int32_t operand = 0; operand < op->operand_count && found == NULL; operand++) {
            found = op_slot_key(op, operand_slot(operand, key));
        }
        if (found != NULL) {
            print_key(found, NULL, true);
        }
    }
}

static int ops(const Options *options, GError **error) {
    g_autoptr(GPtrArray) named = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    if (!filters_find_ops(
            &(Filters){.ops = *options->arguments != NULL ? options->arguments : NULL}, named,
            error)) {
        return EXIT_UNDONE;
    }
    const Op *const *shown = named->len > 0 ? (const Op *const *)named->pdata : op_table;
    for (const Op *const *op = shown; *op != NULL; op++) {
        print_op(*op, named->len > 0);
    }
    print_shared_keys(shown[0]);
    return EXIT_WELL;
}

const Command ops_command = {
    .name = "ops",
    .arguments = "[OP]",
    .summary = "Describe the ops, their keys and their defaults.",
    .examples = "  assay ops\n"
                "  assay ops matmul\n",
    .run = ops,
};

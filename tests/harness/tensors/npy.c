#include "harness/tensors/npy.h"

#include "tests/support.h"

/* The values with spaces between, or else the error. */
static char *parse(const char *type, const char *order, const char *shape, const char *data,
                   size_t size) {
    g_autofree char *header = g_strdup_printf(
        "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", type, order, shape);
    g_autoptr(GString) file = g_string_new_len("\x93NUMPY\1\0\0\0", 10);
    file->str[8] = (char)strlen(header);
    g_string_append_len(g_string_append(file, header), data, (gssize)size);
    g_autoptr(GError) error = NULL;
    g_autoptr(Literal) literal = npy_parse(file->str, file->len, &error);
    GString *text = g_string_new(literal == NULL ? error->message : "");
    for (int64_t i = 0; literal != NULL && i < literal->count; i++) {
        g_string_append_printf(text, "%g ", literal->values[i]);
    }
    return g_string_free(text, FALSE);
}

Test(npy, signs_byte_orders_and_axis_orders_are_honoured) {
    expect_text(parse("|i1", "True", "2, 2", "\1\2\3\xff", 4), "1 3 2 -1 ");
    expect_text(parse(">u2", "False", "1,", "\1\2", 2), "258 ");
    expect_text(parse("<f2", "False", "1,", "\0\xbe", 2), "-1.5 ");
}

Test(npy, damaged_and_foreign_files_are_refused) {
    expect_within(parse("|O", "False", "1,", "x", 1), "plain floats or integers");
    expect_within(parse("|u1", "False", "3,", "x", 1), "promises 3 values, but 1 follow");
    expect_within(parse("|u1", "False", "4294967296, 4294967296", "", 0), "overflows");
    expect_within(parse("|u1", "False", "1,1,1,1,1,1,1,1,1", "x", 1), "more than 8 axes");
    expect_within(parse("|u1", "False", "-1,", "", 0), "no shape");
    cr_expect_null(npy_parse("\x93NUMPY\1\0\xff\xff{}", 12, NULL));
    cr_expect_null(npy_parse("PK\3\4 an archive", 15, NULL));
}

#include "harness/base/text.h"

#include "harness/base/random.h"
#include "tests/support.h"

#include <math.h>

static char *unknown(const char *word) {
    g_autoptr(GError) error = NULL;
    text_unknown(&error, "op", word, (const char *[]){"matmul", "copy", NULL});
    return g_strdup(error->message);
}

Test(text, a_near_miss_gets_a_suggestion_and_a_far_one_the_whole_list) {
    expect_text(unknown("MATMLU"), "unknown op 'MATMLU'; did you mean 'matmul'?");
    expect_text(unknown("x"), "unknown op 'x'; choose from matmul, copy");
}

Test(text, control_characters_and_broken_bytes_are_not_printed) {
    expect_text(text_printable("a\033[2J\r\xff\né"), "a\\x1b[2J\\x0d\xef\xbf\xbd\né");
}

Test(text, a_shell_word_reads_back_as_itself) {
    const char *const words[] = {"plain", "", "a b", "it's", "$(x) `y`", "*", "a\nb", "#c", "~"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        g_autofree char *quoted = text_shell_word(words[i]);
        expect_text(g_shell_unquote(quoted, NULL), words[i]);
        cr_expect_eq(*quoted == '\'', i > 0);
    }
}

Test(text, a_real_reads_back_as_itself) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint64_t i = 0; i < 2000; i++) {
        double value = ldexp((double)(int64_t)random_at(1, i), (int)(i % 600) - 300);
        text_append_real(g_string_truncate(text, 0), value);
        cr_assert_eq(g_ascii_strtod(text->str, NULL), value);
    }
    text_append_real(g_string_truncate(text, 0), 0.7);
    cr_expect_str_eq(text->str, "0.7");
}

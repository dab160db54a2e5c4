#include "reports/formats/format.h"

#include "harness/base/random.h"

static void add_line(Draft *draft, json_t *record) {
    record_append(draft->text, record);
    g_string_append_c(draft->text, '\n');
}

static const Format lines_format = {".jsonl", add_line};

const Format *format_of(const char *path) {
    static const Format *const formats[] = {&lines_format,    &junit_format, &html_format,
                                            &markdown_format, &csv_format,   &benchmark_format};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension != NULL && i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(extension, formats[i]->extension) == 0) {
            return formats[i];
        }
    }
    return NULL;
}

bool format_check_paths(char **paths, GError **error) {
    for (char **path = paths; path != NULL && *path != NULL; path++) {
        if (format_of(*path) == NULL) {
            return fail(error,
                        "-o %s: the name must end in .jsonl, .xml, .html, .md, .csv or .json",
                        *path);
        }
    }
    return true;
}

char *draft_unique_name(Draft *draft, const char *name) {
    void *key = GSIZE_TO_POINTER(random_key_of(name, strlen(name)));
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(draft->names, key)) + 1;
    g_hash_table_insert(draft->names, key, GSIZE_TO_POINTER(count));
    return count == 1 ? g_strdup(name) : g_strdup_printf("%s #%zu", name, count);
}

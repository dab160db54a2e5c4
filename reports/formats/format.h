/* The kinds of file that `-o` writes. */
#pragma once

#include "reports/digest.h"

typedef struct {
    const Digest *digest; /* of the records so far, the latest included */
    GString *text;
    json_t *notes;     /* an object for the format's own use */
    GHashTable *names; /* how often each hash of a name has come */
} Draft;

typedef struct {
    const char *extension;
    /* Takes each record in turn. May be NULL. */
    void (*add)(Draft *draft, json_t *record);
    /* Completes the text. Without it, text is written as it is added. */
    void (*finish)(Draft *draft);
} Format;

extern const Format benchmark_format, csv_format, html_format, junit_format, markdown_format;

/* NULL if the name says no known format. */
const Format *format_of(const char *path);

/* `paths` may be NULL. */
bool format_check_paths(char **paths, GError **error);

/* `name`, or "name #2" and so on if the draft has had it already. The caller frees it. */
char *draft_unique_name(Draft *draft, const char *name);

#include "reports/results_file.h"

#include <errno.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool check_record(const json_t *record, bool in_run, GError **error) {
    if (record_is(record, "run")) {
        int64_t format = record_count(record, "format");
        if (format > RECORD_FORMAT) {
            return fail(error,
                        "the results are in format %" G_GINT64_FORMAT ", and this assay reads "
                        "up to %d; use a newer one",
                        format, RECORD_FORMAT);
        }
        return format >= 1 || fail(error, "the run record has no format");
    }
    if (!in_run || *record_text(record, "type") == '\0') {
        return fail(error, "not assay's results: they start with a record of type \"run\", and end "
                           "with the summary");
    }
    if (record_is(record, "result") &&
        (record_status(record) == STATUS_COUNT || *record_text(record, "case") == '\0' ||
         *record_text(record, "backend") == '\0')) {
        return fail(error, "a result needs a case, a backend and a known status");
    }
    return true;
}

bool results_read(FILE *stream, const char *name, RecordVisitor *visit, void *context,
                  GError **error) {
    g_autofree char *line = g_malloc(RESULTS_MAX_LINE);
    bool in_run = false;
    int64_t records = 0;
    for (int64_t number = 1; fgets(line, RESULTS_MAX_LINE, stream) != NULL; number++) {
        const char *text = line + (g_str_has_prefix(line, BYTE_ORDER_MARK) ? 3 : 0);
        bool whole = g_str_has_suffix(text, "\n");
        if (whole && text[strspn(text, " \t\r\n")] == '\0') {
            continue;
        }
        json_error_t problem;
        g_autoptr(json_t) record = json_loads(text, 0, &problem);
        if (record == NULL && !whole && feof(stream) && records > 0) {
            break;
        }
        if (record == NULL && strlen(line) == RESULTS_MAX_LINE - 1) {
            error_set(error, "the line is longer than the limit of %d MiB", RESULTS_MAX_LINE >> 20);
        } else if (record == NULL) {
            error_set(error, "damaged, or not JSON Lines in UTF-8: %s", problem.text);
        }
        if (record == NULL || !check_record(record, in_run, error) ||
            !visit(context, record, error)) {
            g_prefix_error(error, "%s:%" G_GINT64_FORMAT ": ", name, number);
            return false;
        }
        in_run = !record_is(record, "summary");
        records++;
    }
    if (ferror(stream)) {
        return fail(error, "cannot read %s: %s", name, g_strerror(errno));
    }
    return records > 0 || fail(error, "%s holds no results", name);
}

bool results_load(const char *path, RecordVisitor *visit, void *context, GError **error) {
    FILE *stream = fopen(path, "re");
    if (stream == NULL) {
        return fail(error, "cannot read %s: %s", path, g_strerror(errno));
    }
    bool read = results_read(stream, path, visit, context, error);
    (void)fclose(stream);
    return read;
}

bool results_parse(const char *text, size_t size, const char *name, RecordVisitor *visit,
                   void *context, GError **error) {
    FILE *stream = fmemopen((void *)text, size, "r");
    bool read = results_read(stream, name, visit, context, error);
    (void)fclose(stream);
    return read;
}

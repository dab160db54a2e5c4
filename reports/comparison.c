#include "reports/comparison.h"

#include "reports/arithmetic.h"
#include "reports/results_file.h"

/* What the old runs say of one case on one backend. The latest run that has it gives its verdict,
 * which is a failure if any of that run's passes failed. */
typedef struct {
    const char *id, *backend, *op, *dtype, *arithmetic, *reason;
    Status status;
    int64_t run;
    GArray *figures[2]; /* warm and cold */
    bool seen;          /* in the new run */
    bool fails_now;
} Past;

typedef struct {
    GHashTable *past;
    GPtrArray *order; /* Past */
    json_t *old_runs;
    bool finished;
    int64_t timed;
    double threshold;
    bool strict;
    double deviations;
    Reporter *reporter;
    GStringChunk *words; /* of every Past */
} Comparison;

static void free_past(void *pointer) {
    Past *past = pointer;
    g_clear_pointer(&past->figures[0], g_array_unref);
    g_clear_pointer(&past->figures[1], g_array_unref);
    g_free(past);
}

static char *key_of(const json_t *result) {
    return g_strconcat(record_text(result, "case"), "\n", record_text(result, "backend"), NULL);
}

static Past *past_of(const Comparison *comparison, const json_t *result) {
    g_autofree char *key = key_of(result);
    return g_hash_table_lookup(comparison->past, key);
}

static const char *kept(const Comparison *comparison, const json_t *result, const char *field) {
    return g_string_chunk_insert_const(comparison->words, record_text(result, field));
}

static bool passes(Status status) {
    return status == STATUS_PASS || status == STATUS_FIXED;
}

/* Only a benchmark's times are steady enough to compare. NULL for others. */
static GArray **figures_for(Past *past, const json_t *result) {
    return past != NULL && json_array_size(json_object_get(result, "rounds")) > 0 &&
                   record_number(result, "seconds") > 0
               ? &past->figures[strcmp(record_text(result, "cache"), "cold") == 0]
               : NULL;
}

static bool follow_runs(Comparison *comparison, const json_t *record, GError **error) {
    if (record_is(record, "run") &&
        !record_check_measurement(record, comparison->finished, error)) {
        return false;
    }
    comparison->finished = record_is(record, "summary");
    return true;
}

static bool learn_old(void *context, json_t *record, GError **error) {
    Comparison *comparison = context;
    if (record_is(record, "run")) {
        json_array_append(comparison->old_runs, record);
    } else if (record_is(record, "result")) {
        int64_t run = (int64_t)json_array_size(comparison->old_runs);
        Past *past = past_of(comparison, record);
        if (past == NULL) {
            past = g_memdup2(
                &(Past){g_string_chunk_insert(comparison->words, record_text(record, "case")),
                        kept(comparison, record, "backend"), kept(comparison, record, "op"),
                        kept(comparison, record, "dtype")},
                sizeof *past);
            g_hash_table_insert(comparison->past, key_of(record), past);
            g_ptr_array_add(comparison->order, past);
        }
        if (past->run < run || passes(past->status)) {
            past->run = run;
            past->status = record_status(record);
            past->arithmetic = kept(comparison, record, "arithmetic");
            past->reason = kept(comparison, record, "reason");
        }
        GArray **figures = figures_for(past, record);
        if (figures != NULL) {
            *figures = *figures != NULL ? *figures : g_array_new(FALSE, FALSE, sizeof(Figure));
            g_array_append_vals(*figures, (Figure[]){record_figure(record)}, 1);
        }
    }
    return follow_runs(comparison, record, error);
}

static bool survey_new(void *context, json_t *record, GError **error) {
    Comparison *comparison = context;
    Past *past = record_is(record, "result") ? past_of(comparison, record) : NULL;
    if (past != NULL) {
        GArray **figures = figures_for(past, record);
        past->seen = true;
        past->fails_now |= !passes(record_status(record));
        comparison->timed += figures != NULL && *figures != NULL;
    }
    return follow_runs(comparison, record, error);
}

static void set_change(json_t *result, const char *change, bool regression, const char *detail) {
    json_object_set_new(result, "change", json_string(change));
    json_object_set_new(result, "regression", json_boolean(regression));
    json_object_set_new(result, "detail", record_string(detail));
}

static void judge_verdict(const Past *past, json_t *result) {
    Status status = record_status(result);
    const char *reason = record_text(result, "reason");
    const char *arithmetic = record_text(result, "arithmetic");
    bool passed = past != NULL && passes(past->status);
    if (status_is_failure(status) && (past == NULL || !status_is_failure(past->status))) {
        set_change(result, "new-failure", true, reason);
    } else if (passed && (status == STATUS_UNSUPPORTED || status == STATUS_KNOWN)) {
        set_change(result, status == STATUS_KNOWN ? "newly-excused" : "newly-unsupported", true,
                   record_text(result, status == STATUS_KNOWN ? "waiver" : "message"));
    } else if (passed &&
               arithmetic_is_weaker(arithmetic, past->arithmetic,
                                    strstr(past->id, ".dtype=") == NULL ? past->dtype : NULL)) {
        g_autofree char *detail = g_strdup_printf("was %s; is %s", past->arithmetic, arithmetic);
        set_change(result, "weaker-arithmetic", true, detail);
    } else if (past != NULL && !passed && !past->fails_now) {
        g_autofree char *detail = g_strconcat("was ", past->reason, NULL);
        set_change(result, past->status == STATUS_UNSUPPORTED ? "newly-supported" : "fixed", false,
                   detail);
    }
}

static void note_difference(json_t *notes, const char *what, const char *before,
                            const char *after) {
    if (strcmp(before, after) != 0) {
        g_autofree char *note = g_strdup_printf("%s was %s, and is %s.", what, before, after);
        json_object_set_new(notes, note, json_null());
    }
}

static char *host_text(const json_t *run) {
    const json_t *host = json_object_get(run, "host");
    return g_strdup_printf("%s (%s, %" G_GINT64_FORMAT " cores)", record_text(host, "name"),
                           record_text(host, "processor"), record_count(host, "cores"));
}

static void note_backends(json_t *notes, const json_t *old_run, const json_t *new_run) {
    size_t i;
    const json_t *old;
    json_array_foreach (json_object_get(old_run, "backends"), i, old) {
        const json_t *new = record_backend(new_run, record_text(old, "label"));
        if (new != NULL) {
            g_autofree char *before = digest_describe_backend(old);
            g_autofree char *after = digest_describe_backend(new);
            note_difference(notes, record_text(new, "label"), before, after);
        }
    }
}

static void annotate_run(const Comparison *comparison, json_t *run) {
    g_autoptr(json_t) notes = json_object();
    g_autofree char *host = host_text(run);
    size_t i;
    const json_t *old;
    json_array_foreach (comparison->old_runs, i, old) {
        g_autofree char *old_host = host_text(old);
        note_difference(notes, "The hosts differ: it", old_host, host);
        note_backends(notes, old, run);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    const char *note;
    json_object_foreach (notes, note, old) {
        g_string_append_printf(text, "%s\n", note);
    }
    json_object_del(run, "baseline");
    json_object_update_new(run, json_pack("{s:s, s:f, s:b, s:s}", "mode", "compare", "threshold",
                                          comparison->threshold, "strict", comparison->strict,
                                          "note", text->str));
}

static bool report_new(void *context, json_t *record, GError **error) {
    Comparison *comparison = context;
    if (record_is(record, "run")) {
        annotate_run(comparison, record);
    } else if (record_is(record, "result")) {
        Past *past = past_of(comparison, record);
        GArray **figures = figures_for(past, record);
        json_object_del(record, "versus");
        judge_verdict(past, record);
        if (figures != NULL && *figures != NULL) {
            Figure figure = record_figure(record);
            Interval change = figures_change((const Figure *)(void *)(*figures)->data,
                                             (*figures)->len, &figure, 1, comparison->deviations);
            json_object_set_new(record, "versus", versus_record(change, comparison->threshold));
        }
    }
    /* What vanished goes before the summary. */
    for (guint i = 0; record_is(record, "summary") && i < comparison->order->len; i++) {
        Past *past = comparison->order->pdata[i];
        if (!past->seen && passes(past->status)) {
            json_t *result = json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:s}", "type", "result",
                                       "case", past->id, "op", past->op, "dtype", past->dtype,
                                       "backend", past->backend, "status", "unsupported", "reason",
                                       "unsupported", "message", "the new run does not have it");
            set_change(result, "vanished", true, NULL);
            past->seen = true;
            if (!reporter_take(comparison->reporter, result, error)) {
                return false;
            }
        }
    }
    return reporter_add(comparison->reporter, record, error);
}

static bool check_finished(const Comparison *comparison, const char *path, GError **error) {
    return comparison->finished || fail(error, "%s is unfinished, so it cannot be compared", path);
}

bool comparison_report(char **paths, double threshold, bool strict, Reporter *reporter,
                       GError **error) {
    g_autoptr(GHashTable) past = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_past);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    g_autoptr(json_t) old_runs = json_array();
    g_autoptr(GStringChunk) words = g_string_chunk_new(1 << 16);
    Comparison comparison = {past,
                             order,
                             old_runs,
                             true,
                             .threshold = threshold,
                             .strict = strict,
                             .reporter = reporter,
                             .words = words};
    for (; paths[1] != NULL; paths++) {
        if (!results_load(*paths, learn_old, &comparison, error) ||
            !check_finished(&comparison, *paths, error)) {
            return false;
        }
    }
    /* The new run is gone through twice, and may come from a pipe. */
    g_autofree char *text = NULL;
    size_t size;
    if (!g_file_get_contents(*paths, &text, &size, error) ||
        !results_parse(text, size, *paths, survey_new, &comparison, error) ||
        !check_finished(&comparison, *paths, error)) {
        return false;
    }
    comparison.deviations = figures_deviations(comparison.timed);
    return results_parse(text, size, *paths, report_new, &comparison, error);
}

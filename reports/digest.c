#include "reports/digest.h"

#include <inttypes.h>
#include <string.h>

/* A backend may put sizes in its reasons, and so have no end of them. */
enum { MOST_GAPS = 2000 };

Digest *digest_new(void) {
    Digest *digest = g_new(Digest, 1);
    *digest = (Digest){tally_new(),  json_array(),  json_array(),  json_array(),
                       json_array(), json_object(), json_object(), json_object()};
    return digest;
}

void digest_free(Digest *digest) {
    tally_free(digest->tally);
    json_decref(digest->runs);
    json_decref(digest->groups);
    json_decref(digest->stale);
    json_decref(digest->failures);
    json_decref(digest->gaps);
    json_decref(digest->timed);
    json_decref(digest->changes);
    g_free(digest);
}

static bool count_cause(json_t *causes, json_t *result, const char *first, const char *second) {
    g_autofree char *key = g_strjoin("\n", record_text(result, "backend"), first, second, NULL);
    json_t *cause = json_object_get(causes, key);
    bool fresh = cause == NULL;
    if (fresh) {
        cause = json_copy(result);
        json_object_set_new(causes, key, cause);
    }
    json_object_set_new(cause, "count", json_integer(fresh ? 1 : record_count(cause, "count") + 1));
    return fresh;
}

bool digest_add(Digest *digest, json_t *record) {
    tally_add(digest->tally, record);
    if (record_is(record, "result")) {
        Status status = record_status(record);
        if (json_object_get(record, "rounds") != NULL ||
            json_object_get(record, "versus") != NULL || json_object_get(record, "trend") != NULL) {
            json_array_append(digest->timed, record);
        }
        if (*record_text(record, "change") != '\0') {
            count_cause(digest->changes, record, record_text(record, "op"),
                        record_text(record, "change"));
        }
        if (status_is_failure(status)) {
            return count_cause(digest->failures, record, record_text(record, "op"),
                               record_text(record, "reason"));
        }
        if (status != STATUS_PASS && json_object_size(digest->gaps) < MOST_GAPS) {
            count_cause(digest->gaps, record, status_names[status],
                        record_text(record, status == STATUS_UNSUPPORTED ? "message" : "waiver"));
        }
    } else if (record_is(record, "run")) {
        json_array_append(digest->runs, record);
    } else if (record_is(record, "group")) {
        json_array_append(digest->groups, record);
    } else if (record_is(record, "stale")) {
        json_array_append(digest->stale, record);
    }
    return false;
}

json_t *digest_groups(const Digest *digest) {
    if (json_array_size(digest->groups) > 0 && digest->tally->summaries >= digest->tally->runs) {
        return json_incref(digest->groups);
    }
    json_t *groups = json_array();
    const char *key;
    json_t *first;
    json_object_foreach (digest->failures, key, first) {
        json_array_append(groups, first);
    }
    return groups;
}

char *digest_describe_backend(const json_t *backend) {
    static const char *const parts[][3] = {{"library", "", ""},
                                           {"version", " ", ""},
                                           {"kernel", ", ", " kernels"},
                                           {"driver", ", driver ", ""},
                                           {"device", ", on ", ""}};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const char *value = record_text(backend, parts[i][0]);
        if (*value != '\0') {
            g_string_append_printf(text, "%s%s%s",
                                   parts[i][1] + (text->len == 0 ? strspn(parts[i][1], ", ") : 0),
                                   value, parts[i][2]);
        }
    }
    return g_string_free(text, FALSE);
}

char *digest_group_title(const json_t *group) {
    int64_t count = record_count(group, "count");
    json_t *reasons = json_object_get(group, "reasons");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " failure%s (", count, count == 1 ? "" : "s");
    if (json_object_size(reasons) < 2) {
        g_string_append_printf(text, "%s)", record_text(group, "reason"));
        return g_string_free(text, FALSE);
    }
    const char *reason;
    json_t *share;
    json_object_foreach (reasons, reason, share) {
        g_string_append_printf(text, "%" PRId64 " %s, ", record_count(reasons, reason), reason);
    }
    return g_string_free(g_string_append_c(g_string_truncate(text, text->len - 2), ')'), FALSE);
}

const char *digest_reproduction(const json_t *group) {
    static const char *const sentences[][2] = {
        {"always", "It failed every time in a fresh worker."},
        {"sometimes", "It fails only sometimes."},
        {"after-earlier-calls", "It passes in a fresh worker, and fails only after earlier calls."},
        {"never", "It did not fail again: it is rare, or needs more of the calls before it."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sentences); i++) {
        if (strcmp(record_text(group, "reproduces"), sentences[i][0]) == 0) {
            return sentences[i][1];
        }
    }
    return "";
}

char *digest_totals(const Tally *tally) {
    const Counts *counts = &tally->total;
    if (tally->shows_trends) {
        return g_strdup_printf("%" PRId64 " series", tally->results);
    }
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " passed, %" PRId64 " failed", counts->of[STATUS_PASS],
                    counts_failures(counts));
    for (Status status = STATUS_UNSUPPORTED; status < STATUS_COUNT; status++) {
        if (counts->of[status] > 0) {
            g_string_append_printf(text, ", %" PRId64 " %s", counts->of[status],
                                   status_names[status]);
        }
    }
    if (tally->between_runs) {
        g_string_append_printf(text, "; %" PRId64 " worse than before", tally->failing);
    }
    return g_string_free(text, FALSE);
}

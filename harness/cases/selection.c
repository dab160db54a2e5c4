#include "harness/cases/selection.h"

#include "harness/base/parallel.h"
#include "harness/base/random.h"
#include "harness/base/text.h"
#include "harness/cases/shard.h"
#include "harness/cases/spelling.h"

#include <fnmatch.h>

static GStrv split_lists(char **lists) {
    g_autofree char *joined = lists != NULL ? g_strjoinv(",", lists) : NULL;
    /* An empty option is one empty word, which names nothing, rather than no filter at all. */
    GStrv words = g_strsplit(joined == NULL ? "" : *joined == '\0' ? " " : joined, ",", -1);
    for (char **word = words; *word != NULL; word++) {
        g_strstrip(*word);
    }
    return words;
}

bool filters_find_ops(const Filters *filters, GPtrArray *ops, GError **error) {
    g_auto(GStrv) words = split_lists(filters->ops);
    for (char **word = words; *word != NULL; word++) {
        const Op *op = op_named(*word, error);
        if (op == NULL) {
            return false;
        }
        g_ptr_array_add(ops, (void *)op);
    }
    return true;
}

bool filters_find_dtypes(const Filters *filters, GPtrArray *dtypes, GError **error) {
    g_auto(GStrv) words = split_lists(filters->dtypes);
    for (char **word = words; *word != NULL; word++) {
        const Dtype *dtype = dtype_named(*word, true, error);
        if (dtype == NULL) {
            return false;
        }
        g_ptr_array_add(dtypes, (void *)dtype);
    }
    return true;
}

static bool has_wanted_tag(const char *const *own, const char *const *wanted) {
    bool matches = *wanted == NULL;
    for (const char *const *tag = wanted; *tag != NULL; tag++) {
        matches |= text_find(*tag, own) >= 0;
    }
    return matches && (text_find(HUGE_TAG, own) < 0 || text_find(HUGE_TAG, wanted) >= 0);
}

static bool matches_glob(char **globs, const char *id, const char *name) {
    for (char **glob = globs; glob != NULL && *glob != NULL; glob++) {
        if (fnmatch(*glob, id, FNM_CASEFOLD) == 0 ||
            (name != NULL && fnmatch(*glob, name, FNM_CASEFOLD) == 0)) {
            return true;
        }
    }
    return globs == NULL;
}

static bool is_listed(GPtrArray *wanted, const void *item) {
    return wanted->len == 0 || g_ptr_array_find(wanted, item, NULL);
}

enum { TASK_CASES = 1024, ROUND_TASKS = 64 };

/* What some neighbouring cases come to. */
typedef struct {
    CaseLoad loads[TASK_CASES]; /* of those that pass the filters */
    int32_t count;
    GError *error;
} Sifted;

typedef struct {
    const Suite *suite;
    const Filters *filters;
    GPtrArray *ops, *dtypes;
    const char *const *tags;
    int64_t first;
    Sifted *tasks;
} Sieve;

static void sift(int64_t task, void *context) {
    const Sieve *sieve = context;
    Sifted *sifted = &sieve->tasks[task];
    g_autoptr(GString) id = g_string_new(NULL);
    int64_t index = sieve->first + task * TASK_CASES;
    int64_t end = MIN(index + TASK_CASES, suite_size(sieve->suite));
    sifted->count = 0;
    for (Case item; index < end && suite_case(sieve->suite, index, &item, &sifted->error);
         index++) {
        if (!is_listed(sieve->ops, item.op) ||
            !is_listed(sieve->dtypes, dtype_of(item.problem.operands[0].dtype)) ||
            !has_wanted_tag(suite_tags_of(sieve->suite, index), sieve->tags)) {
            continue;
        }
        case_id(&item, id);
        if (matches_glob(sieve->filters->globs, id->str, item.name)) {
            sifted->loads[sifted->count++] = (CaseLoad){
                sieve->filters->shard.count > 0 ? cost_work(item.op->cost(&item.problem)) : 0,
                random_key_of(id->str, id->len), (uint32_t)index};
        }
    }
}

/* Takes the first of equal cases. The error is that of the first case that has one. */
static bool sift_all(Sieve *sieve, Selection *selection, GArray *loads, GError **error) {
    int64_t tasks = MIN((suite_size(sieve->suite) + TASK_CASES - 1) / TASK_CASES, ROUND_TASKS);
    g_autofree Sifted *results = sieve->tasks = g_new0(Sifted, (size_t)tasks);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    bool sound = true;
    for (; sound && sieve->first < suite_size(sieve->suite); sieve->first += tasks * TASK_CASES) {
        parallel_for(tasks, sift, sieve);
        for (Sifted *sifted = results; sifted < results + tasks; sifted++) {
            if (sifted->error != NULL) {
                g_propagate_error(sound ? error : NULL, sifted->error);
                sound = false;
            }
            for (const CaseLoad *load = sifted->loads; load < sifted->loads + sifted->count;
                 load++) {
                if (g_hash_table_add(seen, GSIZE_TO_POINTER(load->hash))) {
                    g_array_append_val(selection->indices, load->index);
                    g_array_append_vals(loads, load, sieve->filters->shard.count > 0);
                    selection->hash += load->hash;
                } else {
                    selection->total--;
                }
            }
        }
    }
    return sound;
}

bool selection_init(Selection *selection, const Suite *suite, const Filters *filters,
                    GError **error) {
    *selection =
        (Selection){suite, g_array_new(FALSE, FALSE, sizeof(uint32_t)), suite_size(suite), 0};
    g_autoptr(GPtrArray) ops = g_ptr_array_new();
    g_autoptr(GPtrArray) dtypes = g_ptr_array_new();
    g_auto(GStrv) tags = split_lists(filters->tags);
    if (!filters_find_ops(filters, ops, error) || !filters_find_dtypes(filters, dtypes, error)) {
        return false;
    }
    for (char **tag = tags; *tag != NULL; tag++) {
        if (text_find(*tag, suite_all_tags(suite)) < 0) {
            text_unknown(error, "tag", *tag, suite_all_tags(suite));
            return false;
        }
    }
    g_autoptr(GArray) loads = g_array_new(FALSE, FALSE, sizeof(CaseLoad));
    if (!sift_all(&(Sieve){suite, filters, ops, dtypes, (const char *const *)tags}, selection,
                  loads, error)) {
        return false;
    }
    if (loads->len > 0) {
        shard_pick(loads, filters->shard, selection->indices);
        return selection->indices->len > 0 ||
               fail(error, "this shard is empty: there are only %u cases", loads->len);
    }
    return selection->indices->len > 0 ||
           fail(error, "none of the %" G_GINT64_FORMAT " cases is selected%s", suite_size(suite),
                filters->globs != NULL ? "; --filter must match a whole id or name, as '*k=3*' does"
                : text_find(HUGE_TAG, suite_all_tags(suite)) >= 0 ? "; those tagged " HUGE_TAG
                                                                    " need --tag " HUGE_TAG
                                                                  : "");
}

void selection_clear(Selection *selection) {
    g_clear_pointer(&selection->indices, g_array_unref);
}

static void get_case(const void *context, int64_t index, Case *item) {
    const Selection *selection = context;
    suite_case(selection->suite, g_array_index(selection->indices, uint32_t, index), item, NULL);
}

CaseSource selection_source(const Selection *selection) {
    return (CaseSource){selection->indices->len, get_case, selection};
}

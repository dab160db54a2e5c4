#include "harness/cases/selection.h"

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
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) id = g_string_new(NULL);
    g_autoptr(GArray) loads = g_array_new(FALSE, FALSE, sizeof(CaseLoad));
    for (uint32_t index = 0; index < suite_size(suite); index++) {
        Case item;
        if (!suite_case(suite, index, &item, error)) {
            return false;
        }
        if (!is_listed(ops, item.op) ||
            !is_listed(dtypes, dtype_of(item.problem.operands[0].dtype)) ||
            !has_wanted_tag(suite_tags_of(suite, index), (const char *const *)tags)) {
            continue;
        }
        case_id(&item, id);
        uint64_t hash = random_key_of(id->str, id->len);
        if (!matches_glob(filters->globs, id->str, item.name)) {
            continue;
        }
        if (g_hash_table_add(seen, GSIZE_TO_POINTER(hash))) {
            g_array_append_val(selection->indices, index);
            selection->hash += hash;
            if (filters->shard.count > 0) {
                g_array_append_vals(
                    loads, &(CaseLoad){cost_work(item.op->cost(&item.problem)), hash, index}, 1);
            }
        } else {
            selection->total--;
        }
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

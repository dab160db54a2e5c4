#include "reports/tally.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void free_column(void *pointer) {
    g_free(((Column *)pointer)->label);
    g_free(pointer);
}

static void free_row(void *pointer) {
    Row *row = pointer;
    g_free(row->op);
    g_free(row->dtype);
    g_array_unref(row->cells);
    g_free(row);
}

Tally *tally_new(void) {
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){.columns = g_ptr_array_new_with_free_func(free_column),
                     .rows = g_ptr_array_new_with_free_func(free_row),
                     .column_of = g_hash_table_new(g_str_hash, g_str_equal),
                     .row_of = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return tally;
}

void tally_free(Tally *tally) {
    g_hash_table_unref(tally->column_of);
    g_hash_table_unref(tally->row_of);
    g_ptr_array_unref(tally->columns);
    g_ptr_array_unref(tally->rows);
    g_free(tally->lacking);
    g_free(tally);
}

static guint find_column(Tally *tally, const char *label) {
    void *index;
    if (g_hash_table_lookup_extended(tally->column_of, label, NULL, &index)) {
        return GPOINTER_TO_UINT(index);
    }
    Column *column = g_new0(Column, 1);
    column->label = g_strdup(label);
    g_hash_table_insert(tally->column_of, column->label, GUINT_TO_POINTER(tally->columns->len));
    g_ptr_array_add(tally->columns, column);
    return tally->columns->len - 1;
}

static Row *find_row(Tally *tally, const json_t *result) {
    const char *op = record_text(result, "op");
    const char *dtype = record_text(result, "dtype");
    g_autofree char *name = g_strconcat(op, "/", dtype, NULL);
    Row *row = g_hash_table_lookup(tally->row_of, name);
    if (row == NULL) {
        row = g_new(Row, 1);
        *row = (Row){g_strdup(op), g_strdup(dtype),
                     strcmp(record_text(result, "bound"), "memory") == 0,
                     g_array_new(FALSE, TRUE, sizeof(Counts))};
        g_hash_table_insert(tally->row_of, g_steal_pointer(&name), row);
        g_ptr_array_add(tally->rows, row);
    }
    return row;
}

const char *tally_complaint(const Tally *tally, const json_t *result) {
    Status status = record_status(result);
    const char *change = record_text(result, "change");
    Versus versus = tally->shows_trends ? VERSUS_COUNT : record_versus(result);
    if (json_is_true(json_object_get(result, "regression"))) {
        return change;
    }
    if (versus == VERSUS_SLOWER || (tally->strict && versus == VERSUS_INCONCLUSIVE)) {
        return versus_names[versus];
    }
    bool fails = status_is_failure(status) ||
                 (tally->strict && (status == STATUS_UNSUPPORTED || status == STATUS_FIXED));
    return fails && !tally->between_runs ? status_names[status] : NULL;
}

static int64_t decided(const Tally *tally) {
    return tally->versus[VERSUS_SLOWER] + tally->versus[VERSUS_FASTER] + tally->versus[VERSUS_SAME];
}

char *tally_decisions(const Tally *tally) {
    int64_t compared = decided(tally) + tally->versus[VERSUS_INCONCLUSIVE];
    return compared == 0
               ? NULL
               : g_strdup_printf("Decided %" PRId64 " of %" PRId64 " comparisons: %" PRId64
                                 " slower, %" PRId64 " faster, %" PRId64 " same.",
                                 decided(tally), compared, tally->versus[VERSUS_SLOWER],
                                 tally->versus[VERSUS_FASTER], tally->versus[VERSUS_SAME]);
}

static void add_result(Tally *tally, const json_t *result) {
    Status status = record_status(result);
    const char *reason = record_text(result, "reason");
    guint column = find_column(tally, record_text(result, "backend"));
    Row *row = find_row(tally, result);
    g_array_set_size(row->cells, MAX(row->cells->len, column + 1));
    bool too_big = status == STATUS_ERROR && strcmp(reason, "memory") == 0;
    bool checked = !too_big && strcmp(reason, "unsupported") != 0 && strcmp(reason, "skipped") != 0;
    double gflops = record_number(result, "gflops");
    double gbps = record_number(result, "gbps");
    Counts *all[] = {&tally->total, &((Column *)tally->columns->pdata[column])->counts,
                     &g_array_index(row->cells, Counts, column)};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        all[i]->of[status]++;
        all[i]->checked += checked;
        all[i]->gflops = fmax(all[i]->gflops, gflops);
        all[i]->gbps = fmax(all[i]->gbps, gbps);
    }
    if (record_versus(result) != VERSUS_COUNT) {
        tally->versus[record_versus(result)]++;
    }
    tally->failing += tally_complaint(tally, result) != NULL;
    tally->results++;
    tally->too_big += too_big;
    tally->lost += status == STATUS_ERROR && strcmp(reason, "device-lost") == 0;
}

void tally_add(Tally *tally, const json_t *record) {
    if (record_is(record, "result")) {
        add_result(tally, record);
    } else if (record_is(record, "summary")) {
        tally->summaries++;
        tally->seconds += record_number(record, "seconds");
    } else if (record_is(record, "run")) {
        const char *mode = record_text(record, "mode");
        tally->runs++;
        tally->between_runs = strcmp(mode, "compare") == 0;
        tally->shows_trends = strcmp(mode, "history") == 0;
        tally->wants_verdicts |=
            *record_text(record, "baseline") != '\0' || strcmp(mode, "check") == 0;
        tally->strict |= json_is_true(json_object_get(record, "strict"));
        size_t i;
        const json_t *backend;
        json_array_foreach (json_object_get(record, "backends"), i, backend) {
            guint index = find_column(tally, record_text(backend, "label"));
            ((Column *)tally->columns->pdata[index])->named |=
                json_is_true(json_object_get(backend, "named"));
        }
    }
}

Counts tally_cell(const Row *row, guint column) {
    return column < row->cells->len ? g_array_index(row->cells, Counts, column) : (Counts){0};
}

int64_t counts_failures(const Counts *counts) {
    return counts->of[STATUS_FAIL] + counts->of[STATUS_CRASH] + counts->of[STATUS_TIMEOUT] +
           counts->of[STATUS_ERROR];
}

static int64_t counts_total(const Counts *counts) {
    int64_t total = 0;
    for (Status status = 0; status < STATUS_COUNT; status++) {
        total += counts->of[status];
    }
    return total;
}

static bool is_undone(const Tally *tally, GString *causes) {
    size_t before = causes->len;
    if (tally->summaries < tally->runs) {
        g_string_append(causes, "The run is unfinished.\n");
    }
    g_string_append(causes, tally->lacking != NULL ? tally->lacking : "");
    if (tally->too_big > 0) {
        g_string_append_printf(causes, "%" PRId64 " could not be checked for lack of memory.\n",
                               tally->too_big);
    }
    if (tally->lost > 0) {
        g_string_append(causes, "A backend was lost, and could not be started again.\n");
    }
    for (guint i = 0; i < tally->columns->len && tally->total.checked > 0 && !tally->between_runs;
         i++) {
        const Column *column = tally->columns->pdata[i];
        /* --fail-fast may stop a run before a backend has had its turn. */
        bool cut_short = counts_failures(&tally->total) > 0 && counts_total(&column->counts) == 0;
        if (column->named && column->counts.checked == 0 && !cut_short) {
            g_string_append_printf(causes, "%s checked nothing.\n", column->label);
        }
    }
    if ((tally->wants_verdicts || tally->versus[VERSUS_INCONCLUSIVE] > 0) &&
        decided(tally) + tally->failing == 0) {
        g_string_append(causes, "No comparison could be decided.\n");
    }
    if (tally->total.checked == 0 && !(tally->between_runs && tally->failing > 0)) {
        g_string_append(causes, "Nothing was checked.\n");
    }
    return causes->len > before;
}

int tally_conclude(const Tally *tally, GString *causes) {
    bool undone = is_undone(tally, causes);
    int64_t strict_failures =
        tally->strict && !tally->between_runs
            ? tally->total.of[STATUS_UNSUPPORTED] + tally->total.of[STATUS_FIXED]
            : 0;
    if (strict_failures > 0) {
        g_string_append_printf(causes, "--strict fails %" PRId64 " unsupported or fixed.\n",
                               strict_failures);
    }
    if (tally->strict && tally->versus[VERSUS_INCONCLUSIVE] > 0) {
        g_string_append_printf(causes, "--strict fails %" PRId64 " inconclusive.\n",
                               tally->versus[VERSUS_INCONCLUSIVE]);
    }
    if (undone) {
        return EXIT_UNDONE;
    }
    return tally->failing > 0 ? EXIT_FOUND : EXIT_WELL;
}

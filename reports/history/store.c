#include "reports/history/store.h"

#include "reports/console.h"
#include "reports/history/database.h"
#include "reports/results_file.h"
#include "reports/statistics.h"

#include <math.h>

/* A paired ratio's interval reaches about this many standard deviations either way. */
#define RATIO_DEVIATIONS 3.0
#define LEAST_RATIO_NOISE 0.005

/* Runs are read whole before the database is opened, which keeps parallel jobs from waiting. Each
 * is {"run", "results", "path"}, with "fingerprint" once it is finished. */
typedef struct {
    json_t *runs;
    const char *path;
    GChecksum *checksum;
} Reading;

static bool collect(void *context, json_t *record, GError **error) {
    Reading *reading = context;
    if (record_is(record, "run")) {
        if (!record_is_measurement(record)) {
            return fail(error, "these are not the results of run or bench");
        }
        json_array_append_new(reading->runs, json_pack("{s:O, s:[], s:o}", "run", record, "results",
                                                       "path", record_string(reading->path)));
        g_checksum_reset(reading->checksum);
    }
    json_t *latest = json_array_get(reading->runs, json_array_size(reading->runs) - 1);
    g_autoptr(GString) text = g_string_new(NULL);
    record_append(text, record);
    g_checksum_update(reading->checksum, (const guchar *)text->str, (gssize)text->len);
    if (record_is(record, "result") && record_number(record, "seconds") > 0) {
        json_array_append(json_object_get(latest, "results"), record);
    } else if (record_is(record, "summary")) {
        json_object_set_new(latest, "fingerprint",
                            json_string(g_checksum_get_string(reading->checksum)));
    }
    return true;
}

static void store_point(Database *database, int64_t id, const json_t *run, const char *host,
                        const json_t *result, const char *baseline, Figure figure) {
    const json_t *backend = record_backend(run, record_text(result, "backend"));
    double seconds = record_number(result, "seconds");
    sqlite3_stmt *series = database_query(
        database,
        "INSERT INTO series VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO "
        "UPDATE SET op = op RETURNING id",
        "tttttttttttff", record_text(result, "case"), record_text(result, "backend"), host,
        record_text(json_object_get(run, "host"), "processor"), record_text(backend, "device"),
        record_text(backend, "spec"), record_text(result, "cache"), baseline,
        record_text(result, "op"), record_text(result, "dtype"), record_text(result, "bound"),
        record_number(result, "gflops") * seconds * 1e9,
        record_number(result, "gbps") * seconds * 1e9);
    if (series != NULL) {
        /* Of several passes in one run, the fastest stands. */
        database_query(database,
                       "INSERT INTO points VALUES(?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET value = "
                       "min(value, excluded.value)",
                       "iifff", (int64_t)sqlite3_column_int64(series, 0), id, exp(figure.time),
                       figure.noise, figure.calibration);
        database_next(database, series);
    }
}

/* False if it was there already. */
static bool store_run(Database *database, const json_t *entry, const char *label,
                      const char *host) {
    const json_t *run = json_object_get(entry, "run");
    g_autoptr(GString) record = g_string_new(NULL);
    record_append(record, run);
    label = label != NULL ? label : record_text(run, "time");
    host = host != NULL ? host : record_text(json_object_get(run, "host"), "name");
    database_query(database, "INSERT OR IGNORE INTO runs VALUES(NULL, ?, ?, ?, ?, ?)", "ttttt",
                   record_text(entry, "fingerprint"), label, record_text(run, "time"), host,
                   record->str);
    if (database->error != NULL || sqlite3_changes(database->handle) == 0) {
        return false;
    }
    int64_t id = sqlite3_last_insert_rowid(database->handle);
    size_t i;
    const json_t *result;
    json_array_foreach (json_object_get(entry, "results"), i, result) {
        const json_t *versus = json_object_get(result, "versus");
        store_point(database, id, run, host, result, "", record_figure(result));
        if (record_number(versus, "ratio") > 0 && record_number(versus, "low") > 0 &&
            *record_text(run, "baseline") != '\0') {
            double noise = log(record_number(versus, "high") / record_number(versus, "low")) /
                           (2 * RATIO_DEVIATIONS);
            store_point(
                database, id, run, host, result, record_text(run, "baseline"),
                (Figure){log(record_number(versus, "ratio")), 0, fmax(noise, LEAST_RATIO_NOISE)});
        }
    }
    return true;
}

static bool read_runs(char **paths, json_t *runs, GError **error) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (char **path = paths; *path != NULL; path++) {
        if (!results_load(*path, collect, &(Reading){runs, *path, checksum}, error)) {
            return false;
        }
    }
    size_t i;
    const json_t *entry;
    json_array_foreach (runs, i, entry) {
        if (json_object_get(entry, "fingerprint") == NULL) {
            return fail(error, "%s is unfinished, so nothing was added",
                        record_text(entry, "path"));
        }
        if (json_array_size(json_object_get(entry, "results")) == 0) {
            return fail(error, "%s has no times, so nothing was added", record_text(entry, "path"));
        }
    }
    return true;
}

bool history_store(const char *database, char **paths, const char *label, const char *host,
                   GError **error) {
    g_autoptr(json_t) runs = json_array();
    if (!read_runs(paths, runs, error)) {
        return false;
    }
    Database open;
    database_open(&open, database, true);
    size_t added = 0;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        added += store_run(&open, json_array_get(runs, i), label, host);
    }
    if (!database_close(&open, error)) {
        return false;
    }
    console_print(INK_PLAIN, "Added %zu run%s to %s", added, added == 1 ? "" : "s", database);
    console_print(INK_PLAIN, added < json_array_size(runs) ? "; it already had %zu\n" : "\n",
                  json_array_size(runs) - added);
    return true;
}

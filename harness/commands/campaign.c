#include "harness/commands/campaign.h"

#include "harness/base/host.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/runner/resume.h"
#include "harness/timing/bench.h"
#include "harness/triage/dump.h"
#include "harness/triage/inquest.h"
#include "reports/console.h"
#include "reports/reporter.h"

#include <errno.h>

#define DEFAULT_THRESHOLD 2.0

enum {
    DUMPS_OF_A_KIND = 3,
    SHRUNK_GROUPS = 10, /* all groups together get the time of this many */
};

typedef struct {
    const Options *options;
    Invocation invocation;
    Roster *roster;
    Known *known;
    Reporter *reporter;
    Ledger *ledger;
    const BenchPlan *timing; /* NULL unless it is a benchmark */
    const Resumption *resumption;
    GMutex dumping;
    GHashTable *dump_counts;
    GError *error; /* the first; it stops the run */
} Campaign;

static bool preempt(void *context, const Origin *origin, Verdict *verdict) {
    const Campaign *campaign = context;
    const Instance *instance = campaign->roster->instances->pdata[origin->backend];
    return resumption_find(campaign->resumption, instance, origin) != NULL ||
           known_skips(campaign->known, instance, &origin->subject->item, verdict);
}

/* After the first error, records are dropped. */
static bool report(Campaign *campaign, json_t *taken) {
    g_autoptr(json_t) record = taken;
    return campaign->error == NULL && reporter_add(campaign->reporter, record, &campaign->error);
}

static bool deliver(void *context, const Origin *origin, Verdict *verdict) {
    Campaign *campaign = context;
    const Instance *instance = campaign->roster->instances->pdata[origin->backend];
    g_autoptr(json_t) earlier = resumption_recall(campaign->resumption, instance, origin, verdict);
    if (earlier != NULL) {
        known_recount(campaign->known, record_text(earlier, "waiver"), verdict->status);
        ledger_add(campaign->ledger, origin, verdict, earlier);
        return true;
    }
    known_apply(campaign->known, instance, &origin->subject->item, verdict);
    json_t *record =
        record_of_result(&campaign->invocation, instance, origin->subject, origin->seed, verdict);
    json_object_update(record, origin->figures);
    ledger_add(campaign->ledger, origin, verdict, record);
    return report(campaign, record) &&
           !(campaign->options->fail_fast && status_is_failure(verdict->status));
}

/* A rare failure may never come again, so operands are saved as it happens. */
static void dump_failure(void *context, const Instance *instance, const Trial *trial,
                         const assay_tensor *output, Verdict *verdict) {
    Campaign *campaign = context;
    if (known_lists(campaign->known, instance, trial->item, verdict)) {
        return;
    }
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&campaign->dumping);
    char *title =
        g_strjoin("-", instance->label, trial->problem.op, reason_names[verdict->reason], NULL);
    int count = GPOINTER_TO_INT(g_hash_table_lookup(campaign->dump_counts, title));
    g_hash_table_replace(campaign->dump_counts, title, GINT_TO_POINTER(count + 1));
    g_autoptr(GError) error = NULL;
    if (count < DUMPS_OF_A_KIND) {
        verdict->dump = dump_trial(campaign->options->dump, title, trial, output, &error);
    }
    if (error != NULL) {
        g_autofree char *sentence = g_strdup_printf("It was not saved: %s.", error->message);
        verdict_explain(verdict, verdict->reason, sentence);
    }
}

static void report_groups(Campaign *campaign, const LanePlan *lanes) {
    g_autoptr(GPtrArray) groups = ledger_groups(campaign->ledger);
    double seconds = campaign->options->shrink;
    double deadline = host_seconds() + SHRUNK_GROUPS * seconds;
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];
        if (console_is_terminal()) {
            g_autofree char *status =
                g_strdup_printf("Shrinking failure %u of %u", i + 1, groups->len);
            console_show_status(status);
        }
        InquestPlan plan = {lanes->source, campaign->known, &campaign->invocation, lanes->check,
                            fmin(seconds, 2 * (deadline - host_seconds()) / (groups->len - i))};
        g_hash_table_remove_all(campaign->dump_counts);
        report(campaign,
               inquest_hold(&plan, group, campaign->roster->instances->pdata[group->backend]));
    }
}

static void report_stale_waivers(Campaign *campaign) {
    for (guint i = 0; i < campaign->known->waivers->len; i++) {
        const Waiver *waiver = campaign->known->waivers->pdata[i];
        if (waiver_is_stale(waiver)) {
            json_t *record =
                json_pack("{s:s, s:I}", "type", "stale", "count", (json_int_t)waiver->passes);
            json_object_update_new(record, record_of_waiver(waiver));
            report(campaign, record);
        }
    }
}

static Known *load_known(char **paths, GError **error) {
    g_autoptr(Known) known = known_new();
    for (char **path = paths; path != NULL && *path != NULL; path++) {
        Document *document = document_load(*path, error);
        if (document == NULL || !known_add(known, document, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&known);
}

static bool plan_timing(const Options *options, const Roster *roster, BenchPlan *timing,
                        GError **error) {
    *timing = (BenchPlan){-1, options->threshold > 0 ? options->threshold : DEFAULT_THRESHOLD,
                          options->budget, options->cold};
    if (options->baseline == NULL) {
        return options->threshold == 0 || fail(error, "--threshold needs --baseline");
    }
    g_autofree const char **labels = g_new0(const char *, roster->instances->len + 1);
    for (guint i = 0; i < roster->instances->len; i++) {
        labels[i] = ((const Instance *)roster->instances->pdata[i])->label;
        timing->baseline =
            strcmp(labels[i], options->baseline) == 0 ? (int32_t)i : timing->baseline;
    }
    if (timing->baseline < 0) {
        text_unknown(error, "baseline", options->baseline, labels);
        return false;
    }
    return roster->instances->len > 1 ||
           fail(error, "--baseline needs another instance to compare with");
}

static json_t *describe_run(const Options *options, const LanePlan *plan, const Known *known,
                            const BenchPlan *timing, json_t *details) {
    json_t *run = record_of_run(options->command_line, options->seed, plan->roster, known);
    json_object_update(run, details);
    json_object_set_new(run, "strict", json_boolean(options->strict));
    json_object_set_new(run, "passes",
                        plan->duration > 0 ? json_null() : json_integer(plan->passes));
    json_object_set_new(run, "duration",
                        plan->duration > 0 ? json_real(plan->duration) : json_null());
    json_object_set_new(run, "mode", json_string(timing != NULL ? "bench" : "run"));
    if (timing != NULL && options->baseline != NULL) {
        json_object_set_new(run, "baseline", record_string(options->baseline));
        json_object_set_new(run, "threshold", json_real(timing->threshold));
    }
    return run;
}

/* False, with the campaign's error set, if the run cannot start. */
static bool begin(Campaign *campaign, Resumption *resumption, json_t *run) {
    const Options *options = campaign->options;
    if (options->resume && !resumption_load(resumption, options->outputs, run, &campaign->error)) {
        return false;
    }
    campaign->reporter =
        reporter_resume(options->outputs, resumption->path, resumption->size, &campaign->error);
    if (campaign->reporter == NULL) {
        return false;
    }
    return resumption->size > 0
               ? resumption_replay(resumption, campaign->reporter, &campaign->error)
               : report(campaign, json_incref(run));
}

static void carry_out(Campaign *campaign, const LanePlan *plan) {
    double start = host_seconds();
    if (campaign->timing != NULL) {
        bench_run(plan, campaign->timing);
    } else {
        lanes_run(plan);
    }
    if (interrupt_signal() == 0 && campaign->error == NULL) {
        report_groups(campaign, plan);
        report_stale_waivers(campaign);
        report(campaign,
               record_of_summary(reporter_tally(campaign->reporter), host_seconds() - start));
    }
}

int campaign_run(const Options *options, CampaignKind kind, CaseSource source, json_t *details,
                 GError **error) {
    bool endless = kind == CAMPAIGN_FUZZ;
    BenchPlan timing;
    g_auto(Roster) roster = {0};
    g_autoptr(Known) known = load_known(options->known, error);
    worker_set_echo(options->verbose);
    if (known == NULL || !roster_open(&roster, options->backends, error) ||
        !roster_require(&roster, error) || !plan_timing(options, &roster, &timing, error)) {
        return EXIT_UNDONE;
    }
    if (options->dump != NULL && g_mkdir_with_parents(options->dump, 0777) != 0) {
        error_set(error, "cannot make %s: %s", options->dump, g_strerror(errno));
        return EXIT_UNDONE;
    }
    interrupt_catch();
    g_auto(Resumption) resumption = {0};
    g_autoptr(Ledger) ledger = ledger_new(source);
    g_autoptr(GHashTable) dump_counts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Campaign campaign = {options,
                         {options->program, options->timeout},
                         &roster,
                         known,
                         NULL,
                         ledger,
                         kind == CAMPAIGN_BENCH ? &timing : NULL,
                         &resumption,
                         .dump_counts = dump_counts};
    int64_t default_passes = options->duration > 0 && !endless ? G_MAXINT32 : 1;
    LanePlan plan = {
        .source = source,
        .roster = &roster,
        .seed = options->seed,
        .passes = options->repeat > 0 ? options->repeat : default_passes,
        .duration = options->duration,
        .whole_first_pass = !endless,
        .jobs = (int32_t)options->jobs,
        .check = {options->timeout, options->dump != NULL ? dump_failure : NULL, &campaign},
        .context = &campaign,
        .preempt = preempt,
        .deliver = deliver,
    };
    g_autoptr(json_t) run = describe_run(options, &plan, known, campaign.timing, details);
    if (begin(&campaign, &resumption, run)) {
        carry_out(&campaign, &plan);
    }
    g_autoptr(Reporter) reporter = campaign.reporter;
    if (campaign.error != NULL) {
        g_propagate_error(error, campaign.error);
        return EXIT_UNDONE;
    }
    return reporter_finish(reporter, error);
}

int campaign_run_suite(const Options *options, CampaignKind kind, const char *fallback,
                       GError **error) {
    g_autoptr(Suite) suite = options_load_suite(options, fallback, error);
    g_auto(Selection) selection = {0};
    if (suite == NULL || !selection_init(&selection, suite, &options->filters, error)) {
        return EXIT_UNDONE;
    }
    g_autofree char *hash = g_strdup_printf("%016" G_GINT64_MODIFIER "x", selection.hash);
    g_autoptr(json_t) details =
        json_pack("{s:s, s:I, s:I}", "suite_hash", hash, "selected",
                  (json_int_t)selection.indices->len, "total", (json_int_t)selection.total);
    if (options->filters.shard.count > 0) {
        json_object_set_new(details, "shard",
                            json_pack("{s:I, s:I}", "number",
                                      (json_int_t)options->filters.shard.number, "count",
                                      (json_int_t)options->filters.shard.count));
    }
    return campaign_run(options, kind, selection_source(&selection), details, error);
}

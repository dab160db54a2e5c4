#include "harness/timing/bench.h"

#include "harness/base/host.h"
#include "harness/base/interrupt.h"
#include "harness/timing/ceilings.h"
#include "harness/timing/round.h"
#include "reports/statistics.h"

enum { BATCH_CASES = 16, FEWEST_ROUNDS = 6, MOST_ROUNDS = 200 };

#define INTERVAL_CHANCE 0.05
#define TIGHT 0.02 /* from one end of the interval to the other */

typedef struct {
    int64_t index;
    double spent;
    Runner *runners;
} Entrant;

typedef struct {
    const LanePlan *plan;
    const BenchPlan *timing;
    guint backends;
    double chance; /* of a false alarm in one comparison */
    GHashTable *ceilings;
    bool stopping;
} Bench;

static Interval interval_of(const GArray *values, bool takes_logarithms, double chance) {
    g_autofree double *copy = g_memdup2(values->data, values->len * sizeof *copy);
    for (guint i = 0; takes_logarithms && i < values->len; i++) {
        copy[i] = log(copy[i]);
    }
    return statistics_interval(copy, values->len, chance);
}

static bool is_settled(const Bench *bench, const Entrant *entrant) {
    bool settled = true;
    for (guint backend = 0; backend < bench->backends; backend++) {
        const Runner *runner = &entrant->runners[backend];
        if (runner->verdict.status != STATUS_PASS) {
            continue;
        }
        if (runner->rounds->len < FEWEST_ROUNDS) {
            return false;
        }
        Interval time = interval_of(runner->rounds, true, INTERVAL_CHANCE);
        if (runner->ratios->len > 0) {
            settled &= versus_of(interval_of(runner->ratios, false, bench->chance),
                                 bench->timing->threshold) != VERSUS_INCONCLUSIVE;
        } else {
            settled &= bench->timing->baseline >= 0 || time.high - time.low <= TIGHT;
        }
    }
    return settled || entrant->spent >= bench->timing->budget;
}

static void load_subject(const Bench *bench, const Entrant *entrant, Subject *subject) {
    bench->plan->source.get(bench->plan->source.context, entrant->index, &subject->item);
    subject_init(subject, bench->plan->seed);
}

static void check_entrant(Bench *bench, Entrant *entrant) {
    const LanePlan *plan = bench->plan;
    g_auto(Subject) subject = {0};
    load_subject(bench, entrant, &subject);
    entrant->runners = g_new0(Runner, bench->backends);
    for (guint backend = 0; backend < bench->backends; backend++) {
        Runner *runner = &entrant->runners[backend];
        runner->rounds = g_array_new(FALSE, FALSE, sizeof(double));
        runner->ratios = g_array_new(FALSE, FALSE, sizeof(double));
        runner->calibration = g_array_new(FALSE, FALSE, sizeof(double));
        Worker *worker = plan->roster->workers->pdata[backend];
        if (interrupt_signal() == 0 &&
            !plan->preempt(plan->context,
                           &(Origin){entrant->index, plan->seed, (int32_t)backend, &subject},
                           &runner->verdict)) {
            check_case(worker, &subject, &plan->check, &runner->verdict);
            worker_pause(worker);
        }
    }
}

/* In the first round each case has workers of its own, which hold no memory from other cases. */
static void time_batch(Bench *bench, Entrant *entrants, int32_t count) {
    bool pending = true;
    Round round = {.baseline = bench->timing->baseline,
                   .cold = bench->timing->cold,
                   .options = &bench->plan->check};
    round_begin(&round, bench->plan->roster->instances);
    for (; round.number < MOST_ROUNDS && pending && interrupt_signal() == 0; round.number++) {
        pending = false;
        for (Entrant *entrant = entrants; entrant < entrants + count && interrupt_signal() == 0;
             entrant++) {
            if (!is_settled(bench, entrant)) {
                double start = host_seconds();
                g_auto(Subject) subject = {0};
                load_subject(bench, entrant, &subject);
                round_time(&round, &subject, entrant->runners);
                if (round.number == 0) {
                    round_renew(&round);
                }
                entrant->spent += host_seconds() - start;
                pending = true;
            }
        }
        round_renew(&round);
    }
    round_end(&round);
}

static void put(json_t *figures, const char *field, double value) {
    json_object_set_new(figures, field, record_positive(value));
}

static void add_roofline(const Bench *bench, Worker *worker, const Subject *subject, double seconds,
                         json_t *figures) {
    double flops = ceiling_of_arithmetic(
        bench->ceilings, worker, problem_working_type(&subject->item.problem)->id == ASSAY_F64);
    double bytes = ceiling_of_bandwidth(
        bench->ceilings, worker,
        bench->timing->cold ? HUGE_VAL
                            : fmin(problem_bytes(&subject->item.problem), subject->cost.bytes));
    /* A probe can fall short, and then the call itself is the best that is known. */
    flops = flops > 0 ? fmax(flops, subject->cost.flops / seconds) : 0;
    bytes = bytes > 0 ? fmax(bytes, subject->cost.bytes / seconds) : 0;
    put(figures, "peak_gflops", flops / 1e9);
    put(figures, "peak_gbps", bytes / 1e9);
    put(figures, "roofline",
        fmax(subject->cost.flops / flops, subject->cost.bytes / bytes) / seconds);
}

static json_t *figures_of(const Bench *bench, const Subject *subject, guint backend,
                          Runner *runner) {
    Interval time = interval_of(runner->rounds, true, INTERVAL_CHANCE);
    json_t *rounds = json_array();
    for (guint i = 0; i < runner->rounds->len; i++) {
        json_array_append_new(rounds, json_real(g_array_index(runner->rounds, double, i)));
    }
    runner->verdict.seconds = exp(time.centre);
    json_t *figures =
        json_pack("{s:s, s:o, s:I, s:I}", "cache", bench->timing->cold ? "cold" : "warm", "rounds",
                  rounds, "samples", (json_int_t)runner->samples, "memory",
                  (json_int_t)(problem_bytes(&subject->item.problem) + runner->memory));
    if (subject->item.weight > 0) {
        json_object_set_new(figures, "weight", json_integer(subject->item.weight));
    }
    put(figures, "low", exp(time.low));
    put(figures, "high", exp(time.high));
    put(figures, "calibration", interval_of(runner->calibration, false, INTERVAL_CHANCE).centre);
    put(figures, "upload_seconds", runner->upload_seconds);
    put(figures, "download_seconds", runner->download_seconds);
    add_roofline(bench, bench->plan->roster->workers->pdata[backend], subject,
                 runner->verdict.seconds, figures);
    if (runner->ratios->len > 0) {
        json_object_set_new(figures, "versus",
                            versus_record(interval_of(runner->ratios, false, bench->chance),
                                          bench->timing->threshold));
    }
    return figures;
}

static void deliver(Bench *bench, Entrant *entrant) {
    const LanePlan *plan = bench->plan;
    g_auto(Subject) subject = {0};
    load_subject(bench, entrant, &subject);
    for (guint backend = 0; backend < bench->backends; backend++) {
        Runner *runner = &entrant->runners[backend];
        bench->stopping |= interrupt_signal() != 0;
        if (!bench->stopping) {
            g_autoptr(json_t) figures = runner->verdict.status == STATUS_PASS
                                            ? figures_of(bench, &subject, backend, runner)
                                            : NULL;
            bench->stopping = !plan->deliver(
                plan->context,
                &(Origin){entrant->index, plan->seed, (int32_t)backend, &subject, figures},
                &runner->verdict);
        }
        verdict_clear(&runner->verdict);
        g_array_unref(runner->rounds);
        g_array_unref(runner->ratios);
        g_array_unref(runner->calibration);
    }
    g_free(entrant->runners);
}

/* A device may admit only one process. */
static void stop_workers(const Roster *roster) {
    for (guint i = 0; i < roster->workers->len; i++) {
        worker_stop(roster->workers->pdata[i]);
    }
}

void bench_run(const LanePlan *plan, const BenchPlan *timing) {
    g_autoptr(GHashTable) ceilings = ceilings_new();
    guint backends = plan->roster->instances->len;
    Bench bench = {plan, timing, backends,
                   FALSE_ALARM_CHANCE / ((double)plan->source.count * MAX(backends - 1, 1)),
                   ceilings};
    parallel_set_width(plan->jobs);
    for (int64_t first = 0; first < plan->source.count && !bench.stopping; first += BATCH_CASES) {
        Entrant entrants[BATCH_CASES];
        int32_t count = (int32_t)MIN(plan->source.count - first, BATCH_CASES);
        for (int32_t i = 0; i < count; i++) {
            entrants[i] = (Entrant){first + i};
            check_entrant(&bench, &entrants[i]);
        }
        stop_workers(plan->roster);
        time_batch(&bench, entrants, count);
        for (int32_t i = 0; i < count; i++) {
            deliver(&bench, &entrants[i]);
        }
    }
    stop_workers(plan->roster);
}

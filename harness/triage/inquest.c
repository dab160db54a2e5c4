#include "harness/triage/inquest.h"

#include "harness/base/host.h"
#include "harness/base/interrupt.h"
#include "harness/triage/shrink.h"

enum {
    FRESH_WORKERS = 3,
    FLAKY_TRIES = 32,   /* of each candidate, for a failure that comes only sometimes */
    LISTED_EARLIER = 8, /* cases that a repro command spells out before the failing one */
    MOST_EARLIER = 4096,
};

typedef struct {
    const InquestPlan *plan;
    const Group *group;
    Worker *worker;
    double deadline;
    int64_t tries;
    int64_t calls_to_fail; /* how many tries the last flaky failure took */
    json_t *latest;        /* the result of the last attempt that failed as the group does */
    CheckOptions check;
} Inquest;

static bool has_time(const Inquest *inquest) {
    return host_seconds() < inquest->deadline && interrupt_signal() == 0;
}

/* A smaller case that fails in another way, or as is already known, is another bug. */
static bool fails_alike(Inquest *inquest, const Case *item, uint64_t seed) {
    Instance *instance = inquest->worker->instance;
    const Known *known = inquest->plan->known;
    g_auto(Verdict) verdict = {0};
    g_auto(Subject) subject = {.item = *item};
    subject_init(&subject, seed);
    if (known_skips(known, instance, item, &verdict) ||
        !check_case(inquest->worker, &subject, &inquest->check, &verdict) ||
        verdict.reason == REASON_NONE || known_lists(known, instance, item, &verdict)) {
        return false;
    }
    uint64_t reasons = inquest->group->reasons;
    bool intermittent = (reasons >> REASON_INTERMITTENT & 1) != 0;
    if ((reasons >> verdict.reason & 1) == 0 &&
        !(intermittent && reason_is_wrong_output(verdict.reason))) {
        return false;
    }
    json_decref(inquest->latest);
    inquest->latest =
        record_of_result(inquest->plan->invocation, instance, &subject, seed, &verdict);
    return true;
}

static bool fails_within(Inquest *inquest, const Case *item, int64_t tries) {
    for (int64_t i = 0; i < tries && has_time(inquest); i++) {
        if (fails_alike(inquest, item, inquest->group->example.seed + (uint64_t)i)) {
            inquest->calls_to_fail = i + 1;
            return true;
        }
    }
    return false;
}

static Attempt attempt(void *context, const Case *item) {
    Inquest *inquest = context;
    if (fails_within(inquest, item, inquest->tries)) {
        return ATTEMPT_FAILS;
    }
    return has_time(inquest) ? ATTEMPT_PASSES : ATTEMPT_OUT_OF_TIME;
}

typedef enum { FAILS_NEVER, FAILS_SOMETIMES, FAILS_ALWAYS } Frequency;

/* What the repro command does: the case alone, in a new process. It is tried at least once. */
static Frequency try_fresh(Inquest *inquest, const Case *item) {
    int32_t tried = 0;
    int32_t failed = 0;
    do {
        worker_stop(inquest->worker);
        failed += fails_alike(inquest, item, inquest->group->example.seed);
    } while (++tried < FRESH_WORKERS && has_time(inquest));
    if (failed == 0) {
        return FAILS_NEVER;
    }
    bool by_chance = (inquest->group->reasons >> REASON_INTERMITTENT & 1) != 0;
    return failed == tried && !by_chance ? FAILS_ALWAYS : FAILS_SOMETIMES;
}

static bool fails_after(Inquest *inquest, const Case *item, int64_t first, int64_t count) {
    const CaseSource *source = &inquest->plan->source;
    uint64_t seed = inquest->group->example.seed;
    worker_stop(inquest->worker);
    for (int64_t i = 0; i < count && has_time(inquest); i++) {
        Case earlier;
        source->get(source->context, first + i, &earlier);
        fails_alike(inquest, &earlier, seed);
    }
    return has_time(inquest) && fails_alike(inquest, item, seed);
}

/* Replays more and more of the cases before it, then halves them down to those that matter. */
static bool blame_earlier_cases(Inquest *inquest, const Case *item, json_t *record) {
    int64_t end = inquest->group->example.index;
    int64_t count = 0;
    bool found = false;
    while (!found && count < MIN(end, MOST_EARLIER) && has_time(inquest)) {
        count = MIN(MAX(8 * count, 1), end);
        found = fails_after(inquest, item, end - count, count);
    }
    int64_t first = end - count;
    if (!found || !fails_after(inquest, item, first, count)) { /* once may be chance */
        return false;
    }
    while (count > 1) {
        int64_t half = count / 2;
        if (fails_after(inquest, item, first + half, count - half)) {
            first += half;
            count -= half;
        } else if (fails_after(inquest, item, first, half)) {
            count = half;
        } else {
            break;
        }
    }
    if (count <= LISTED_EARLIER) {
        g_autofree Case *cases = g_new(Case, (size_t)count + 1);
        for (int64_t i = 0; i < count; i++) {
            inquest->plan->source.get(inquest->plan->source.context, first + i, &cases[i]);
        }
        cases[count] = *item;
        g_autofree char *repro =
            repro_command(inquest->plan->invocation, inquest->worker->instance, cases,
                          (int32_t)count + 1, inquest->group->example.seed, NULL);
        json_object_set_new(record, "repro", record_string(repro));
    }
    return true;
}

static void ask_for_repeats(const Inquest *inquest, const Case *item, json_t *record) {
    g_autofree char *extra = g_strdup_printf(" --repeat %" G_GINT64_FORMAT " --fail-fast",
                                             MAX(1000, 100 * inquest->calls_to_fail));
    g_autofree char *repro = repro_command(inquest->plan->invocation, inquest->worker->instance,
                                           item, 1, inquest->group->example.seed, extra);
    json_object_set_new(record, "repro", record_string(repro));
}

static void add_minimal(Inquest *inquest, const Case *item, Frequency frequency, json_t *record) {
    Case smallest = *item;
    inquest->tries = frequency == FAILS_ALWAYS ? 1 : MAX(FLAKY_TRIES, 4 * inquest->calls_to_fail);
    if (!shrink_case(&smallest, attempt, inquest)) {
        return;
    }
    if (frequency == FAILS_ALWAYS) {
        if (try_fresh(inquest, &smallest) != FAILS_ALWAYS) { /* it leant on earlier attempts */
            return;
        }
        inquest->check = inquest->plan->check;
        if (inquest->check.witness != NULL) {
            fails_alike(inquest, &smallest, inquest->group->example.seed);
        }
    } else {
        ask_for_repeats(inquest, &smallest, inquest->latest);
    }
    json_object_del(inquest->latest, "type");
    json_object_del(inquest->latest, "name");
    json_object_set(record, "minimal", inquest->latest);
}

static const char *investigate(Inquest *inquest, json_t *record) {
    Case item;
    inquest->plan->source.get(inquest->plan->source.context, inquest->group->example.index, &item);
    Frequency frequency = try_fresh(inquest, &item);
    if (frequency == FAILS_NEVER) {
        double deadline = inquest->deadline;
        inquest->deadline = fmin(deadline, host_seconds() + inquest->plan->seconds / 8);
        bool alone = fails_within(inquest, &item, G_MAXINT32);
        inquest->deadline = deadline;
        if (!alone && blame_earlier_cases(inquest, &item, record)) {
            return "after-earlier-calls";
        }
        worker_stop(inquest->worker);
        if (!alone && !fails_within(inquest, &item, G_MAXINT32)) {
            return "never";
        }
    }
    if (frequency != FAILS_ALWAYS) {
        ask_for_repeats(inquest, &item, record);
    }
    add_minimal(inquest, &item, frequency, record);
    return frequency == FAILS_ALWAYS ? "always" : "sometimes";
}

static json_t *count_reasons(const Group *group) {
    json_t *reasons = json_object();
    for (guint i = 0; i < group->failures->len; i++) {
        const char *name = reason_names[g_array_index(group->failures, Failure, i).reason];
        json_object_set_new(reasons, name, json_integer(record_count(reasons, name) + 1));
    }
    return reasons;
}

json_t *inquest_hold(const InquestPlan *plan, const Group *group, Instance *instance) {
    json_t *record = json_copy(group->example.record);
    json_object_set_new(record, "type", json_string("group"));
    json_object_set_new(record, "count", json_integer(group->failures->len));
    json_object_set_new(record, "reasons", count_reasons(group));
    json_object_set_new(record, "common", record_string(group->common));
    Reason reason = group->example.reason;
    if (plan->seconds <= 0 || instance->lost || reason == REASON_MEMORY ||
        interrupt_signal() != 0) {
        return record;
    }
    g_autoptr(Worker) worker = worker_new(instance);
    Inquest inquest = {plan, group, worker, host_seconds() + plan->seconds,
                       .check.timeout = plan->check.timeout};
    const char *reproduces = investigate(&inquest, record);
    if (interrupt_signal() == 0) {
        json_object_set_new(record, "reproduces", json_string(reproduces));
    }
    json_decref(inquest.latest);
    return record;
}

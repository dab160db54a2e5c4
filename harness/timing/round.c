#include "harness/timing/round.h"

#include "harness/base/host.h"
#include "harness/base/interrupt.h"
#include "harness/judge/judge.h"
#include "harness/runner/outcome.h"
#include "harness/timing/ceilings.h"
#include "reports/statistics.h"

#include <fcntl.h>

/* A batch is short, so that a pair sees the same machine. A longer call needs no warming. */
#define BATCH_SECONDS 1e-3
#define WARMED_SECONDS 0.02
enum { MOST_TURNS = 12, MOST_CALLS = 1 << 20 };

/* One backend's part in a round. */
typedef struct {
    Runner *runner;
    Worker *worker;
    Stage *stage;
    Timing timing;
    double opening_memory;
    double seconds[MOST_TURNS];
} Lane;

typedef struct {
    const Round *round;
    const Subject *subject;
    Trial *trial;
} Heat;

void round_begin(Round *round, const GPtrArray *instances) {
    round->workers = g_ptr_array_new_with_free_func((GDestroyNotify)worker_free);
    arena_init(&round->arenas[0], NULL);
    arena_init(&round->arenas[1], NULL);
    for (guint i = 0; i < instances->len; i++) {
        Worker *worker = worker_new(instances->pdata[i]);
        worker->arena.descriptor = fcntl(
            round->arenas[worker->instance->hello.has_own_memory].descriptor, F_DUPFD_CLOEXEC, 0);
        worker->timed = true;
        g_ptr_array_add(round->workers, worker);
    }
}

void round_renew(Round *round) {
    for (guint i = 0; i < round->workers->len; i++) {
        Worker *worker = round->workers->pdata[i];
        if (!worker->instance->hello.device.is_gpu) {
            worker_stop(worker);
        }
    }
    arena_empty(&round->arenas[0]);
    arena_empty(&round->arenas[1]);
}

void round_end(Round *round) {
    g_ptr_array_unref(round->workers);
    arena_clear(&round->arenas[0]);
    arena_clear(&round->arenas[1]);
}

static bool is_running(const Lane *lane) {
    return lane->runner->verdict.status == STATUS_PASS && interrupt_signal() == 0;
}

/* Whatever a call leaves is checked before the next backend sees the operands. */
static bool ask(const Heat *heat, Lane *lane, RequestKind kind, Reply *reply) {
    Runner *runner = lane->runner;
    Stage *stage = lane->stage;
    stage->request.kind = kind;
    stage->request.timing = lane->timing;
    stage->request.timing.processor = host_current_processor();
    if (kind == REQUEST_PREPARE || kind == REQUEST_RUN || stage->loaded[0] == NULL) {
        stage_load(stage, 0, heat->trial);
    }
    double seconds = outcome_allowed_seconds(heat->round->options->timeout, lane->worker->instance,
                                             cost_work(heat->subject->cost));
    worker_ask(lane->worker, &stage->request, 2 * seconds, reply);
    worker_pause(lane->worker);
    if (!outcome_settle(stage, reply, &runner->verdict)) {
        stage->loaded[0] = NULL;
    } else if (kind != REQUEST_QUERY && stage_inspect(stage, 0, &runner->verdict)) {
        int32_t last = heat->trial->problem.operand_count - 1;
        assay_tensor output = stage_tensor(stage, 0, last);
        uint64_t hash = image_hash(&heat->trial->images[last], stage_image(stage, 0, last));
        runner->approved =
            hash == runner->approved || judge_output(heat->trial, &output, &runner->verdict) ? hash
                                                                                             : 0;
        runner->verdict.calls++;
    }
    if (runner->verdict.reason == REASON_OUT_OF_BOUNDS) { /* it may have damaged itself too */
        worker_stop(lane->worker);
    }
    if (status_is_failure(runner->verdict.status)) {
        verdict_explain(&runner->verdict, runner->verdict.reason,
                        "The case passed its check, and failed while it was being timed.");
    }
    return is_running(lane);
}

/* Prepares, warms up, and finds how many calls make a batch. Returns about how long one takes. */
static double enter(const Heat *heat, Lane *lane) {
    const Case *item = &heat->subject->item;
    Runner *runner = lane->runner;
    g_autoptr(GError) error = NULL;
    Reply reply;
    if (!worker_ensure(lane->worker, &error)) {
        verdict_set(&runner->verdict, STATUS_ERROR, REASON_DEVICE_LOST,
                    "the backend could not be started again: %s", error->message);
        return 0;
    }
    host_forget_peak(lane->worker->process);
    lane->opening_memory = host_private_peak(lane->worker->process);
    lane->timing =
        (Timing){.calls = 1,
                 .restores = item->problem.in_place ||
                             op_read_operands(item->op, &item->problem) == item->op->operand_count,
                 .cold = heat->round->cold};
    if (!ask(heat, lane, REQUEST_QUERY, &reply) || !ask(heat, lane, REQUEST_PREPARE, &reply) ||
        (lane->stage->on_device && !ask(heat, lane, REQUEST_RUN, &reply))) {
        return 0;
    }
    runner->upload_seconds = reply.upload_seconds;
    runner->download_seconds = reply.download_seconds;
    lane->timing.warms = runner->verdict.seconds < WARMED_SECONDS && !heat->round->cold;
    double took = reply.seconds;
    /* What a flying start leaves may be its warming calls' work, so one sample starts from rest. */
    bool may_fly = lane->timing.warms && lane->worker->instance->hello.has_own_clock;
    if (may_fly && !ask(heat, lane, REQUEST_TIME, &reply)) {
        return 0;
    }
    lane->timing.may_fly = may_fly;
    for (int32_t step = 0; step < 3 && runner->verdict.seconds < BATCH_SECONDS &&
                           ask(heat, lane, REQUEST_TIME, &reply);
         step++) {
        /* What is done outside the clock may take most of the time, for each call or just once. */
        double outside = reply.wall_seconds / 4;
        bool for_each = lane->timing.restores || lane->timing.cold;
        double each = fmax(reply.seconds, for_each ? outside / (double)lane->timing.calls : 0);
        lane->timing.calls = (int64_t)CLAMP(BATCH_SECONDS / each, 1, MOST_CALLS);
        took = fmax(each * (double)lane->timing.calls, for_each ? 0 : outside);
    }
    return took;
}

static void note(GArray *values, double *samples, int32_t count) {
    double median = statistics_median(samples, count);
    g_array_append_val(values, median);
}

static void conclude(const Round *round, Lane *lanes, int32_t turns, double *calibration) {
    const Lane *baseline = round->baseline >= 0 && is_running(&lanes[round->baseline])
                               ? &lanes[round->baseline]
                               : NULL;
    for (Lane *lane = lanes; lane < lanes + round->workers->len; lane++) {
        double ratios[MOST_TURNS];
        for (int32_t turn = 0; baseline != NULL && is_running(lane) && turn < turns; turn++) {
            ratios[turn] = log(lane->seconds[turn] / baseline->seconds[turn]);
        }
        if (baseline != NULL && is_running(lane) && lane != baseline) {
            note(lane->runner->ratios, ratios, turns);
        }
    }
    for (Lane *lane = lanes; lane < lanes + round->workers->len; lane++) {
        if (is_running(lane)) {
            note(lane->runner->rounds, lane->seconds, turns);
            note(lane->runner->calibration, calibration, turns);
            lane->runner->samples += turns;
            if (round->number == 0) {
                lane->runner->memory =
                    fmax(host_private_peak(lane->worker->process) - lane->opening_memory, 0);
            }
        }
    }
}

/* The output's first contents go where a second caller's would, for the worker to restore from. */
static bool set_stage(Stage *stage, const Heat *heat, GError **error) {
    if (!stage_place(stage, &heat->subject->item, (Position){.side = SIDE_START}, 2, error)) {
        return false;
    }
    stage->request.callers = 1;
    stage->loaded[1] = heat->trial;
    stage_load(stage, 1, heat->trial);
    return true;
}

void round_time(Round *round, Subject *subject, Runner *runners) {
    g_autoptr(GError) error = NULL;
    Heat heat = {round, subject, subject_trial(subject, 0, subject->trial_count - 1, &error)};
    int32_t count = (int32_t)round->workers->len;
    g_autofree Lane *lanes = g_new0(Lane, (size_t)count);
    g_autofree Stage *stages = g_new0(Stage, 2);
    double longest = 0;
    for (int32_t i = 0; i < count; i++) {
        int32_t backend = round->number % 2 == 0 ? i : count - 1 - i;
        Worker *worker = round->workers->pdata[backend];
        bool on_device = worker->instance->hello.has_own_memory;
        Lane *lane = &lanes[backend];
        *lane = (Lane){&runners[backend], worker, &stages[on_device]};
        if (is_running(lane) && error == NULL && lane->stage->arena == NULL) {
            stage_init(lane->stage, &round->arenas[on_device], on_device, &subject->item);
            set_stage(lane->stage, &heat, &error);
        }
        if (is_running(lane) && error != NULL) {
            verdict_set(&lane->runner->verdict, STATUS_ERROR, REASON_MEMORY, "%s", error->message);
        }
        longest = fmax(longest, is_running(lane) ? enter(&heat, lane) : 0);
    }
    int32_t turns = 2 * (int32_t)CLAMP(MOST_TURNS * BATCH_SECONDS / longest, 1, MOST_TURNS / 2.0);
    double calibration[MOST_TURNS];
    for (int32_t turn = 0; turn < turns; turn++) {
        calibration[turn] = calibration_seconds();
        for (int32_t i = 0; i < count; i++) {
            Lane *lane = &lanes[(turn + round->number) % 2 == 0 ? i : count - 1 - i];
            Reply reply;
            lane->seconds[turn] =
                is_running(lane) && ask(&heat, lane, REQUEST_TIME, &reply) ? reply.seconds : 0;
        }
    }
    conclude(round, lanes, turns, calibration);
    arena_trim(&round->arenas[0]);
    arena_trim(&round->arenas[1]);
}

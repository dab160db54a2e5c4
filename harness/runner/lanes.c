#include "harness/runner/lanes.h"

#include "harness/base/host.h"
#include "harness/base/interrupt.h"

#include <pthread.h>

/* Work from which libraries start to use threads. */
#define LARGE_WORK 8e6

/* A lane costs a process for each backend, which fewer cases than this do not repay. */
enum { CASES_PER_LANE = 64 };

typedef struct {
    const LanePlan *plan;
    atomic_int_least64_t next; /* counts through all the passes */
    atomic_bool stopping;
    double deadline;
    GRWLock machine;
    GMutex delivery;
    pthread_barrier_t finish;
} Race;

typedef struct {
    Race *race;
    GPtrArray *workers; /* its own, one for each backend; NULL for the first lane */
    GThread *thread;
} Lane;

/* A device is opened by one process only. Large cases all go to the roster's own workers, so that
 * only one arena for each backend grows. */
static Worker *worker_for(const Lane *lane, guint backend, bool alone) {
    Worker *shared = lane->race->plan->roster->workers->pdata[backend];
    bool own = lane->workers != NULL && !alone && !shared->instance->hello.has_own_memory;
    return own ? lane->workers->pdata[backend] : shared;
}

static void run_case(const Lane *lane, Origin origin, Subject *subject, bool alone) {
    Race *race = lane->race;
    const LanePlan *plan = race->plan;
    guint backends = plan->roster->workers->len;
    for (guint backend = 0; backend < backends && !race->stopping; backend++) {
        g_auto(Verdict) verdict = {0};
        origin.backend = (int32_t)backend;
        subject->is_last_use = backend + 1 == backends;
        if (!plan->preempt(plan->context, &origin, &verdict)) {
            Worker *worker = worker_for(lane, backend, alone);
            G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&worker->lock);
            if (!check_case(worker, subject, &plan->check, &verdict)) {
                return;
            }
            if (alone && backends > 1) {
                worker_pause(worker);
            }
        }
        G_GNUC_UNUSED g_autoptr(GMutexLocker) turn = g_mutex_locker_new(&race->delivery);
        if (!race->stopping && !plan->deliver(plan->context, &origin, &verdict)) {
            race->stopping = true;
        }
    }
}

static bool take_case(Race *race, Origin *origin) {
    const LanePlan *plan = race->plan;
    int64_t turn = race->next++;
    int64_t pass = turn / plan->source.count;
    *origin = (Origin){.index = turn % plan->source.count, .seed = plan->seed + (uint64_t)pass};
    bool overtime = plan->duration > 0 && host_seconds() > race->deadline &&
                    (pass > 0 || !plan->whole_first_pass);
    return pass < plan->passes && !overtime && !race->stopping && interrupt_signal() == 0;
}

static void *run_lane(void *pointer) {
    Lane *lane = pointer;
    Race *race = lane->race;
    const LanePlan *plan = race->plan;
    for (Origin origin; take_case(race, &origin);) {
        Subject subject;
        plan->source.get(plan->source.context, origin.index, &subject.item);
        subject_init(&subject, origin.seed);
        origin.subject = &subject;
        bool alone = cost_work(subject.cost) >= LARGE_WORK || subject.item.values[SLOT_CALLERS].set;
        (alone ? g_rw_lock_writer_lock : g_rw_lock_reader_lock)(&race->machine);
        parallel_set_width(alone ? plan->jobs : 1);
        run_case(lane, origin, &subject, alone);
        subject_clear(&subject);
        (alone ? g_rw_lock_writer_unlock : g_rw_lock_reader_unlock)(&race->machine);
    }
    /* Any lane may have restarted a shared worker, which would die with that lane's thread. */
    pthread_barrier_wait(&race->finish);
    GPtrArray *workers = lane->workers != NULL ? lane->workers : plan->roster->workers;
    for (guint i = 0; i < workers->len; i++) {
        worker_stop(workers->pdata[i]);
    }
    pthread_barrier_wait(&race->finish);
    return NULL;
}

void lanes_run(const LanePlan *plan) {
    Race race = {.plan = plan, .deadline = host_seconds() + plan->duration};
    double cases = (double)plan->source.count * (double)plan->passes;
    int32_t count = (int32_t)fmin(plan->jobs, ceil(cases / CASES_PER_LANE));
    g_rw_lock_init(&race.machine);
    pthread_barrier_init(&race.finish, NULL, (unsigned)count);
    g_autofree Lane *lanes = g_new0(Lane, (size_t)count);
    lanes[0].race = &race;
    for (int32_t i = 1; i < count; i++) {
        lanes[i] = (Lane){&race, g_ptr_array_new_with_free_func((GDestroyNotify)worker_free), NULL};
        for (guint backend = 0; backend < plan->roster->instances->len; backend++) {
            g_ptr_array_add(lanes[i].workers, worker_new(plan->roster->instances->pdata[backend]));
        }
        lanes[i].thread = g_thread_new("lane", run_lane, &lanes[i]);
    }
    run_lane(&lanes[0]);
    for (int32_t i = 1; i < count; i++) {
        g_thread_join(lanes[i].thread);
        g_ptr_array_unref(lanes[i].workers);
    }
    pthread_barrier_destroy(&race.finish);
    g_rw_lock_clear(&race.machine);
    parallel_set_width(plan->jobs);
}

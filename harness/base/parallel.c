#include "harness/base/parallel.h"

#include <glib.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Waking a sleeping processor takes about as long as this, and loops come in bursts. */
enum { MOST_THREADS = 16, LINGER_MICROSECONDS = 50 };

static _Thread_local int32_t width = 1;

typedef struct {
    atomic_int_least64_t next;
    int64_t count;
    ParallelTask *task;
    void *context;
} Loop;

/* Helpers serve one loop at a time. The numbers change only under the lock. */
static struct {
    GMutex lock;
    GCond changed;
    Loop *loop;
    int32_t size;
    atomic_int places; /* left for helpers in the loop */
    atomic_int busy;
} crew;

void parallel_set_width(int32_t threads) {
    width = CLAMP(threads, 1, MOST_THREADS);
}

static void *take_tasks(void *shared) {
    Loop *loop = shared;
    for (int64_t index = loop->next++; index < loop->count; index = loop->next++) {
        loop->task(index, loop->context);
    }
    return NULL;
}

/* Takes the lock once a number is 0, or else once it is not. */
static void lock_when(const atomic_int *number, bool zero) {
    int64_t end = g_get_monotonic_time() + LINGER_MICROSECONDS;
    while ((*number == 0) != zero && g_get_monotonic_time() < end) {
        sched_yield();
    }
    g_mutex_lock(&crew.lock);
    while ((*number == 0) != zero) {
        g_cond_wait(&crew.changed, &crew.lock);
    }
}

static void *help(G_GNUC_UNUSED void *nothing) {
    while (true) {
        lock_when(&crew.places, false);
        Loop *loop = crew.loop;
        crew.places--;
        crew.busy++;
        g_mutex_unlock(&crew.lock);
        take_tasks(loop);
        g_mutex_lock(&crew.lock);
        crew.places = 0;
        if (--crew.busy == 0) {
            g_cond_broadcast(&crew.changed);
        }
        g_mutex_unlock(&crew.lock);
    }
    return NULL;
}

static bool call_for_help(Loop *loop, int32_t helpers) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&crew.lock);
    if (crew.loop != NULL) {
        return false;
    }
    for (; crew.size < helpers; crew.size++) {
        g_thread_unref(g_thread_new("helper", help, NULL));
    }
    crew.loop = loop;
    crew.places = helpers;
    g_cond_broadcast(&crew.changed);
    return true;
}

void parallel_for(int64_t count, ParallelTask *task, void *context) {
    Loop loop = {.count = count, .task = task, .context = context};
    bool helped = MIN(count, width) > 1 && call_for_help(&loop, (int32_t)MIN(count, width) - 1);
    take_tasks(&loop);
    if (helped) {
        lock_when(&crew.busy, true);
        crew.places = 0;
        crew.loop = NULL;
        g_mutex_unlock(&crew.lock);
    }
}

void parallel_each(int32_t count, ParallelTask *task, void *context) {
    Loop loop = {.count = count, .task = task, .context = context};
    g_autofree GThread **helpers = g_new(GThread *, (size_t)count);
    for (int32_t i = 1; i < count; i++) {
        helpers[i] = g_thread_new("helper", take_tasks, &loop);
    }
    take_tasks(&loop);
    for (int32_t i = 1; i < count; i++) {
        g_thread_join(helpers[i]);
    }
}

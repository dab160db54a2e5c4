#include "harness/base/parallel.h"

#include <glib.h>
#include <stdatomic.h>

enum { MOST_THREADS = 16 };

static _Thread_local int32_t width = 1;

typedef struct {
    atomic_int_least64_t next;
    int64_t count;
    ParallelTask *task;
    void *context;
} Loop;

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

static void run_loop(Loop loop, int64_t helper_count) {
    g_autofree GThread **helpers = g_new(GThread *, (size_t)MAX(helper_count, 0));
    for (int64_t i = 0; i < helper_count; i++) {
        helpers[i] = g_thread_new("helper", take_tasks, &loop);
    }
    take_tasks(&loop);
    for (int64_t i = 0; i < helper_count; i++) {
        g_thread_join(helpers[i]);
    }
}

void parallel_for(int64_t count, ParallelTask *task, void *context) {
    run_loop((Loop){.count = count, .task = task, .context = context}, MIN(count, width) - 1);
}

void parallel_each(int32_t count, ParallelTask *task, void *context) {
    run_loop((Loop){.count = count, .task = task, .context = context}, count - 1);
}

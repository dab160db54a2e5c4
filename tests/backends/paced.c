/* The blas backend, made slower, or with a clock that says what a test wants. */
#include "backends/backend.h"
#include "harness/base/host.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

static const assay_backend *sound;
static double extra, each, wobble, started;
static int64_t calls, timed_calls, right_calls;
static bool timing, shirks;

static double number(const assay_config *config, const char *name, const char *fallback) {
    return strtod(assay_setting_or(config, name, fallback), NULL);
}

static assay_status open_backend(const assay_config *config, void **self,
                                 assay_description *description, assay_message *message) {
    extra = number(config, "extra", "0") / 100;
    each = number(config, "each", "0");
    wobble = number(config, "wobble", "0");
    right_calls = (int64_t)number(config, "right", "1e18");
    shirks = number(config, "shirks", "0") > 0;
    sound = dlsym(dlopen(MODULES "/blas.so", RTLD_NOW), "assay_module");
    return sound->open(&(assay_config){.threads = config->threads}, self, description, message);
}

static assay_status query(void *self, const assay_problem *problem, assay_arithmetic *arithmetic,
                          assay_message *message) {
    return sound->query(self, problem, arithmetic, message);
}

static assay_status prepare(void *self, const assay_problem *problem, void **plan,
                            assay_message *message) {
    return sound->prepare(self, problem, plan, message);
}

static void release(void *self, void *plan) {
    sound->release(self, plan);
}

static assay_status run(void *self, const assay_problem *problem, void *plan,
                        assay_message *message) {
    calls++;
    if (timing && (shirks || timed_calls++ >= right_calls)) {
        return ASSAY_OK;
    }
    double start = host_seconds();
    assay_status status = sound->run(self, problem, plan, message);
    double end = start + (host_seconds() - start) * (1 + extra);
    while (host_seconds() < end) {
    }
    return status;
}

static assay_status start_clock(void *self, assay_message *message) {
    (void)self;
    (void)message;
    timing = true;
    calls = 0;
    started = host_seconds();
    return ASSAY_OK;
}

/* With `wobble`, workers are slow and fast by turns. A file in the current folder keeps count. */
static assay_status stop_clock(void *self, double *seconds, assay_message *message) {
    (void)self;
    (void)message;
    timing &= !shirks;
    static double luck;
    if (luck == 0) {
        luck = wobble > 0 && unlink("slow") != 0 && g_file_set_contents("slow", "", 0, NULL)
                   ? 1 + wobble
                   : 1 / (1 + wobble);
    }
    *seconds = each > 0 ? each * luck * (double)calls : host_seconds() - started;
    return ASSAY_OK;
}

const assay_backend assay_module = {
    .version = ASSAY_BACKEND_VERSION,
    .summary = "OpenBLAS at a chosen pace.",
    .options = (const assay_option[]){{"extra", NULL, "percent more time to spend on each call"},
                                      {"each", NULL, "seconds that its clock gives each call"},
                                      {"wobble", NULL, "how far that differs between workers"},
                                      {"right", NULL, "timed calls after which it does nothing"},
                                      {"shirks", NULL, "1 to do nothing while its clock runs"},
                                      {0}},
    .open = open_backend,
    .query = query,
    .prepare = prepare,
    .release = release,
    .run = run,
    .start_clock = start_clock,
    .stop_clock = stop_clock,
};

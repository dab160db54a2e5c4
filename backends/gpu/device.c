#include "backends/gpu/device.h"

#include <stdlib.h>

typedef struct {
    const Routine *routine; /* or else: */
    void *kernel;
    Launch launch;
} Plan;

static const Routine *find_routine(const Device *device, const assay_problem *problem) {
    for (const Routine *routine = device->routines; routine != NULL && routine->op != NULL;
         routine++) {
        if (assay_is_op(problem, routine->op)) {
            return routine;
        }
    }
    return NULL;
}

assay_status device_query(void *self, const assay_problem *problem, assay_arithmetic *arithmetic,
                          assay_message *message) {
    const Device *device = self;
    const Routine *routine = find_routine(device, problem);
    if (count_of_type(problem, ASSAY_F64) > 0 && !device->has_f64) {
        return assay_say(message, ASSAY_UNSUPPORTED, "the device has no f64");
    }
    arithmetic->flushes_subnormals = device->flushes_f32 && !is_all_of_type(problem, ASSAY_F64);
    return routine != NULL ? routine->query(problem, arithmetic, message)
                           : launch_plan(problem, device->choices, &(Launch){0}, message);
}

static assay_status compile_kernel(Device *device, const Launch *launch, void **kernel,
                                   assay_message *message) {
    const KernelEntry *entry = &kernel_entries[launch->kernel];
    void **program = &device->programs[entry->file][launch->variant];
    assay_status status = ASSAY_OK;
    if (*program == NULL) {
        char *source = program_source(entry->file, device->choices.gpu, launch->variant);
        status = source != NULL ? device->compile(source, program, message)
                                : assay_say(message, ASSAY_ERROR, "out of memory");
        free(source);
    }
    return status == ASSAY_OK ? device->find_kernel(*program, entry->name, kernel, message)
                              : status;
}

/* Runtimes finish compiling at the first launch, and libraries at a routine's first call of each
 * kind. That belongs here, where it is not timed and may be slow. */
static assay_status fill_plan(Device *device, const assay_problem *problem, Plan *plan,
                              assay_message *message) {
    plan->routine = find_routine(device, problem);
    assay_status status = ASSAY_OK;
    if (plan->routine == NULL) {
        status = launch_plan(problem, device->choices, &plan->launch, message);
        void **kernel = &device->kernels[plan->launch.kernel][plan->launch.variant];
        plan->kernel = *kernel;
        if (status != ASSAY_OK || *kernel != NULL || plan->launch.arguments.groups == 0) {
            return status;
        }
        status = compile_kernel(device, &plan->launch, kernel, message);
        plan->kernel = *kernel;
    }
    status = status == ASSAY_OK ? device_run(device, problem, plan, message) : status;
    return status == ASSAY_OK ? device->wait(device, message) : status;
}

assay_status device_prepare(void *self, const assay_problem *problem, void **plan,
                            assay_message *message) {
    Plan *own = calloc(1, sizeof *own);
    assay_status status = own != NULL ? fill_plan(self, problem, own, message)
                                      : assay_say(message, ASSAY_ERROR, "out of memory");
    if (status == ASSAY_OK) {
        *plan = own;
    } else {
        free(own);
    }
    return status;
}

void device_release(void *self, void *plan) {
    (void)self;
    free(plan);
}

/* Neither a kernel's arguments nor a library's handle may be used by two threads at once. */
assay_status device_run(void *self, const assay_problem *problem, void *plan,
                        assay_message *message) {
    Device *device = self;
    const Plan *own = plan;
    if (element_count(output_of(problem)) == 0) {
        return ASSAY_OK;
    }
    pthread_mutex_lock(&device->lock);
    assay_status status = own->routine != NULL ? own->routine->run(problem, message)
                                               : device->launch(own->kernel, &own->launch, message);
    pthread_mutex_unlock(&device->lock);
    return status;
}

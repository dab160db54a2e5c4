#include "backends/gpu/device.h"

#include "backends/gpu/user_kernel.h"

#include <stdlib.h>

typedef struct {
    BlasCall call; /* for the library, if there are no launches */
    int32_t launch_count;
    Launch launches[MOST_STEPS];
} Plan;

static assay_status make_plan(const Device *device, const assay_problem *problem, Plan *plan,
                              assay_arithmetic *arithmetic, assay_message *message) {
    const Library *library = device->library;
    bool wide = count_of_type(problem, ASSAY_F64) + count_of_type(problem, ASSAY_I32) +
                    count_of_type(problem, ASSAY_C128) >
                0;
    if (wide && !device->has_f64) {
        return assay_say(message, ASSAY_UNSUPPORTED, "the device has no f64, which i32 needs too");
    }
    arithmetic->flushes_subnormals = device->flushes_f32 && !is_all_of_type(problem, ASSAY_F64);
    *plan = (Plan){blas_call_of(problem)};
    if (device->user.kernel != NULL) {
        return user_kernel_query(&device->user, problem, message);
    }
    if (library != NULL && library->has_routine(&plan->call, problem)) {
        assay_status status = blas_call_lay_out(&plan->call, problem, INT32_MAX, message);
        if (status == ASSAY_OK && library->column_major) {
            status = blas_call_make_column_major(&plan->call, message);
        }
        return status == ASSAY_OK ? library->query(&plan->call, problem, arithmetic, message)
                                  : status;
    }
    Lowered lowered;
    assay_status status = lower(problem, &lowered, message);
    for (; status == ASSAY_OK && plan->launch_count < lowered.step_count; plan->launch_count++) {
        status = launch_plan(&lowered, plan->launch_count, device->choices,
                             &plan->launches[plan->launch_count], message);
    }
    return status;
}

assay_status device_query(void *self, const assay_problem *problem, assay_arithmetic *arithmetic,
                          assay_message *message) {
    Plan plan;
    return make_plan(self, problem, &plan, arithmetic, message);
}

static assay_status compile_kernel(Device *device, const Launch *launch, assay_message *message) {
    const KernelEntry *entry = &kernel_entries[launch->kernel];
    void **program = &device->programs[entry->file][launch->variant];
    assay_status status = ASSAY_OK;
    if (*program == NULL) {
        char *source = program_source(entry->file, device->choices.gpu, launch->variant);
        status = source != NULL ? device->compile(source, program, message)
                                : assay_say(message, ASSAY_ERROR, "out of memory");
        free(source);
    }
    return status == ASSAY_OK
               ? device->find_kernel(*program, entry->name,
                                     &device->kernels[launch->kernel][launch->variant], message)
               : status;
}

static assay_status launch_own(const Device *device, const Launch *launch, assay_message *message) {
    Dispatch dispatch = {KERNEL_OPERANDS + 1,
                         {[KERNEL_OPERANDS] = {&launch->arguments, sizeof launch->arguments}},
                         {launch->threads, 1},
                         {launch->groups[0], launch->groups[1]}};
    for (int32_t i = 0; i < KERNEL_OPERANDS; i++) {
        dispatch.parameters[i].value = &launch->buffers[i];
        dispatch.parameters[i].size = sizeof(void *);
    }
    return device->launch(device->kernels[launch->kernel][launch->variant], &dispatch, message);
}

/* Runtimes finish compiling at the first launch of each size, and libraries at a routine's first
 * call of each kind. That belongs here, where it is not timed and may be slow. */
static assay_status fill_plan(Device *device, const assay_problem *problem, Plan *plan,
                              assay_message *message) {
    assay_status status = make_plan(device, problem, plan, &(assay_arithmetic){0}, message);
    bool first_time = plan->launch_count == 0;
    for (int32_t i = 0; i < plan->launch_count && status == ASSAY_OK; i++) {
        const Launch *launch = &plan->launches[i];
        uint64_t *launched = &device->launched[launch->kernel][launch->variant];
        uint64_t size = launch->arguments.groups > 0
                            ? UINT64_C(1) << __builtin_clz((unsigned)launch->arguments.groups)
                            : 0;
        if (size != 0 && device->kernels[launch->kernel][launch->variant] == NULL) {
            status = compile_kernel(device, launch, message);
        }
        first_time |= (size & ~*launched) != 0;
        *launched |= size;
    }
    status = status == ASSAY_OK && first_time ? device_run(device, problem, plan, message) : status;
    return status == ASSAY_OK && first_time ? device->wait(device, message) : status;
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
    assay_status status = ASSAY_OK;
    if (own->launch_count == 0) {
        status = device->user.kernel != NULL ? user_kernel_run(device, problem, message)
                                             : device->library->run(&own->call, problem, message);
    }
    for (int32_t i = 0; i < own->launch_count && status == ASSAY_OK; i++) {
        const Launch *launch = &own->launches[i];
        status = launch->arguments.groups > 0 ? launch_own(device, launch, message) : ASSAY_OK;
    }
    pthread_mutex_unlock(&device->lock);
    return status;
}

enum { CEILING_TRIES = 6 };

#define CEILING_SECONDS 0.005

/* Seconds for each of some launches in a row. */
static assay_status time_launches(Device *device, const Launch *launch, int64_t count,
                                  double *seconds, assay_message *message) {
    assay_status status = assay_module.start_clock(device, message);
    for (int64_t i = 0; i < count && status == ASSAY_OK; i++) {
        status = launch_own(device, launch, message);
    }
    status = status == ASSAY_OK ? assay_module.stop_clock(device, seconds, message) : status;
    *seconds /= (double)count;
    return status;
}

assay_status device_ceiling(void *self, assay_dtype dtype, size_t size, double *rate,
                            assay_message *message) {
    Device *device = self;
    Launch launch;
    double work = launch_plan_ceiling(dtype, size, device->choices, &launch);
    void *buffer;
    assay_status status = assay_module.allocate(self, size + (1 << 16), &buffer, message);
    if (status != ASSAY_OK) {
        return status;
    }
    for (int32_t i = 0; i < KERNEL_OPERANDS; i++) {
        launch.buffers[i] = buffer;
    }
    status = compile_kernel(device, &launch, message);
    double seconds = 1;
    *rate = 0;
    for (int32_t try = 0; try < CEILING_TRIES && status == ASSAY_OK; try++) {
        status =
            time_launches(device, &launch, least((int64_t)(CEILING_SECONDS / seconds) + 1, 1000),
                          &seconds, message);
        seconds = seconds > 1e-7 ? seconds : 1e-7;
        *rate = work / seconds > *rate ? work / seconds : *rate;
    }
    assay_module.deallocate(self, buffer);
    return status;
}

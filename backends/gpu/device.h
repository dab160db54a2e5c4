/* The callbacks that the opencl and cuda backends share. Each opens its runtime, and gives a
 * Device as `self`. */
#pragma once

#include "backends/common/blas_call.h"
#include "backends/gpu/launch.h"

#include <pthread.h>

/* Compiling a vendor's whole library of kernels can take minutes. */
enum { DEVICE_PREPARE_SECONDS = 600 };

/* The vendor's BLAS, which takes the problems that it has a routine for, in place of our kernels.
 */
typedef struct {
    bool (*has_routine)(const BlasCall *call, const assay_problem *problem);
    assay_status (*query)(const BlasCall *call, const assay_problem *problem,
                          assay_arithmetic *arithmetic, assay_message *message);
    assay_status (*run)(const BlasCall *call, const assay_problem *problem, assay_message *message);
    bool column_major; /* only */
} Library;

enum { MOST_PARAMETERS = 17 };

/* A kernel's parameters, and its grid: across, and then down. */
typedef struct {
    uint32_t count;
    struct {
        const void *value;
        size_t size;
    } parameters[MOST_PARAMETERS];
    uint32_t threads[2], groups[2];
} Dispatch;

/* A matmul kernel from the user's file, which takes the place of everything else. */
typedef struct {
    void *kernel; /* or NULL */
    assay_dtype dtype;
    bool row_major; /* only */
    uint32_t threads[2], tile[2];
} UserKernel;

typedef struct {
    assay_status (*compile)(const char *source, void **program, assay_message *message);
    assay_status (*find_kernel)(void *program, const char *name, void **kernel,
                                assay_message *message);
    assay_status (*launch)(void *kernel, const Dispatch *dispatch, assay_message *message);
    assay_status (*wait)(void *self, assay_message *message);
    const Library *library; /* or NULL */
    UserKernel user;
    Choices choices;
    bool has_f64;
    bool flushes_f32; /* subnormals */

    /* Kept by the shared callbacks. What is compiled lasts as long as the process. */
    pthread_mutex_t lock;
    void *programs[FILE_COUNT][VARIANT_COUNT];
    void *kernels[KERNEL_COUNT][VARIANT_COUNT];
    uint64_t launched[KERNEL_COUNT][VARIANT_COUNT]; /* a bit for each power of two of groups */
} Device;

assay_status device_query(void *self, const assay_problem *problem, assay_arithmetic *arithmetic,
                          assay_message *message);
assay_status device_prepare(void *self, const assay_problem *problem, void **plan,
                            assay_message *message);
void device_release(void *self, void *plan);
assay_status device_run(void *self, const assay_problem *problem, void *plan,
                        assay_message *message);
assay_status device_ceiling(void *self, assay_dtype dtype, size_t size, double *rate,
                            assay_message *message);

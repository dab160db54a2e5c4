/* A CBLAS library, loaded at run time. */
#pragma once

#include "backends/backend.h"

/* CBLAS's own constants. */
enum { CBLAS_ROW_MAJOR = 101, CBLAS_COLUMN_MAJOR, CBLAS_NO_TRANSPOSE = 111, CBLAS_TRANSPOSE };

/* Integers are passed in 64 bits. On x86-64 and AArch64 Linux, each argument has a register or
 * eight bytes of stack to itself, so a library with 32-bit integers reads the low half. */
typedef int64_t BlasInteger;

typedef struct {
    void *handle;
    int64_t largest; /* integer that it takes */
} Cblas;

assay_status cblas_open(Cblas *cblas, const char *file, assay_description *description,
                        assay_message *message);

/* The routine for a type: ("gemm", f32) is cblas_sgemm. NULL, with a message, if there is none. */
void *cblas_routine(const Cblas *cblas, const char *stem, assay_dtype dtype,
                    assay_message *message);

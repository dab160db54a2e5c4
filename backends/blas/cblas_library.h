/* A CBLAS library, loaded at run time. */
#pragma once

#include "backends/backend.h"

#define CBLAS_LACKS_TYPES "CBLAS has no routine for these types"

/* Integers are passed in 64 bits. On x86-64 and AArch64 Linux, each argument has a register or
 * eight bytes of stack to itself, so a library with 32-bit integers reads the low half. */
typedef int64_t BlasInteger;

typedef struct {
    void *handle;
    const char *prefix, *suffix; /* of every name in it */
    int64_t largest;             /* integer that it takes */
} Cblas;

assay_status cblas_open(Cblas *cblas, const assay_config *config, assay_description *description,
                        assay_message *message);

/* ("zdotu", "_sub") is cblas_zdotu_sub. NULL, with a message, if there is none. */
void *cblas_routine(const Cblas *cblas, const char *stem, const char *suffix,
                    assay_message *message);

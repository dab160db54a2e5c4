/* The calling thread's floating-point controls: rounding, flushing, traps and x87 precision. */
#pragma once

#include "backends/backend.h"

#include <fenv.h>

typedef struct {
    fenv_t environment;
    uint64_t controls;
} FpState;

FpState fp_state_save(void);

/* If the controls have changed: puts them back, says how they differed, and is true. */
bool fp_state_restore(const FpState *saved, assay_message *message);

/* The parts of the CUDA stack, each loaded at run time. */
#pragma once

#include "backends/gpu/device.h"

/* Loads one of the toolkit's libraries, `stem` being "cublas" or "nvrtc", of the major version that
 * the headers are for. The loader's path comes first, then the toolkit of the build. */
assay_status toolkit_load(const char *stem, const char *const *names, void *table,
                          assay_message *message);

/* Compiles for a compute capability such as 90. The caller frees `image`, a cubin or PTX. The
 * message has the compiler's warnings, spills among them. */
assay_status nvrtc_compile(const char *source, int32_t capability, char **image,
                           assay_message *message);

/* Loads cuBLAS, adds it to the description, and gives its routines. A context must be current. */
assay_status cublas_open(bool tf32, int32_t capability, const Library **library,
                         assay_description *description, assay_message *message);

/* Makes the device's context current on this thread. */
assay_status cuda_enter(assay_message *message);

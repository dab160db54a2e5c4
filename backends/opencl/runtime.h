/* The OpenCL device that this process has opened. */
#pragma once

#include "backends/gpu/device.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

extern cl_command_queue opencl_queue;

/* Loads CLBlast, adds it to the description, and gives its routines. */
assay_status clblast_open(const Library **library, assay_description *description,
                          assay_message *message);

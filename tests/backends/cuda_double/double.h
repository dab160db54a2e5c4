/* Test doubles of the CUDA driver, NVRTC and cuBLAS. They enforce the documented rules for their
 * arguments, and compute on the host. They say nothing about CUDA hardware. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the calling thread has a context, and the bytes lie within one allocation. */
bool double_may_touch(const void *start, size_t size);
